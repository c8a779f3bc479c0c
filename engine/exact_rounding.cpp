#include "engine/exact_rounding.hpp"

#include <memory>

namespace exactq::engine {
namespace {

bool fits_with_room(const BigInt& value) { return mpz_sizeinbase(value.get_mpz_t(), 2) <= 125; }

Int128 to_int128(const BigInt& value) {
  static_assert(GMP_NUMB_BITS == 64);
  const Int128 magnitude =
      Int128{mpz_getlimbn(value.get_mpz_t(), 1)} << 64 | mpz_getlimbn(value.get_mpz_t(), 0);
  return value < 0 ? -magnitude : magnitude;
}

// The denominator is positive, and division truncates.
template <class Integer>
Integer divide_ties_to_even(const Integer& numerator, const Integer& denominator) {
  Integer quotient = numerator / denominator;
  const Integer twice_remainder = 2 * (numerator - quotient * denominator);
  const Integer excess =
      (numerator < 0 ? Integer(-twice_remainder) : twice_remainder) - denominator;
  if (excess > 0 || (excess == 0 && quotient % 2 != 0)) quotient += numerator < 0 ? -1 : 1;
  return quotient;
}

int64_t value_by_rationals(const plan::Requantize::Channel& channel, const int64_t* operands) {
  Rational sum = channel.offset;
  for (size_t i = 0; i < channel.scales.size(); ++i) sum += channel.scales[i] * operands[i];
  const BigInt code = divide_ties_to_even(sum.get_num(), sum.get_den()) + channel.zero_point;
  if (code < channel.clamp.low) return channel.clamp.low;
  return code > channel.clamp.high ? channel.clamp.high : code.get_si();
}

}  // namespace

std::optional<CommonFraction> common_fraction(const plan::Requantize::Channel& channel,
                                              const std::vector<int64_t>& magnitudes) {
  BigInt denominator = channel.offset.get_den();
  for (const Rational& scale : channel.scales) denominator = lcm(denominator, scale.get_den());
  if (!fits_with_room(denominator)) return std::nullopt;

  CommonFraction fraction{.denominator = to_int128(denominator)};
  BigInt bound;
  BigInt numerator;
  const auto numerator_of = [&](const Rational& value, int64_t magnitude) {
    numerator = denominator / value.get_den();
    numerator *= value.get_num();
    bound += abs(numerator) * std::max<int64_t>(magnitude, 1);
    return fits_with_room(bound) ? to_int128(numerator) : 0;
  };
  fraction.offset = numerator_of(channel.offset, 1);
  for (size_t i = 0; i < magnitudes.size(); ++i) {
    fraction.scales.push_back(numerator_of(channel.scales[i], magnitudes[i]));
  }
  if (!fits_with_room(bound)) return std::nullopt;
  fraction.bound = to_int128(bound);
  return fraction;
}

ExactRounding::ExactRounding(const plan::Requantize& requantize, std::vector<int64_t> magnitudes)
    : channels_(requantize.channels.values),
      magnitudes_(std::move(magnitudes)),
      derived_(channels_.size()) {}

ExactRounding::~ExactRounding() {
  for (const auto& entry : derived_) delete entry.load();
}

const ExactRounding::Derived& ExactRounding::derived(int64_t channel) const {
  const Derived* known = derived_[channel].load(std::memory_order_acquire);
  if (known != nullptr) return *known;
  const plan::Requantize::Channel& rationals = channels_[channel];
  auto fresh = std::make_unique<const Derived>(
      Derived{common_fraction(rationals, magnitudes_), rationals.zero_point, rationals.clamp});
  return derived_[channel].compare_exchange_strong(known, fresh.get()) ? *fresh.release() : *known;
}

int64_t ExactRounding::value(int64_t channel, const int64_t* operands) const {
  const auto& [fraction, zero_point, clamp] = derived(channel);
  if (!fraction) return value_by_rationals(channels_[channel], operands);
  Int128 numerator = fraction->offset;
  for (size_t i = 0; i < magnitudes_.size(); ++i) numerator += fraction->scales[i] * operands[i];
  const Int128 code = divide_ties_to_even(numerator, fraction->denominator) + zero_point;
  return static_cast<int64_t>(std::clamp<Int128>(code, clamp.low, clamp.high));
}

}  // namespace exactq::engine
