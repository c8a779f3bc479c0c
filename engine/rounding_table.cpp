#include "engine/rounding_table.hpp"

#include <bit>
#include <cmath>
#include <limits>
#include <tuple>

namespace exactq::engine {
namespace {

// Integers of at most this magnitude are exact.
template <class Real>
constexpr int64_t kExactLimit = int64_t{1} << std::numeric_limits<Real>::digits;

// No value is this far from an integer, so a channel with this limit has no close calls.
constexpr int kNeverClose = 1;

// With a larger denominator ties are too rare to pay for a division.
constexpr int64_t kLargestDivisor = 1024;

bool may_suit_exact_arithmetic(const Rational& value) {
  return value.get_den() <= kLargestDivisor || mpz_popcount(value.get_den_mpz_t()) == 1;
}

double largest_estimate(const kernels::Estimate<float>& estimate, int64_t channels,
                        const std::vector<int64_t>& magnitudes) {
  double largest = 0;
  for (int64_t channel = 0; channel < channels; ++channel) {
    double sum = std::abs(estimate.offsets[channel]);
    for (int64_t i = 0; i < std::ssize(magnitudes); ++i) {
      sum += std::abs(estimate.scales[i * estimate.term_stride + channel]) *
             static_cast<double>(magnitudes[i]);
    }
    largest = std::max(largest, sum);
  }
  return largest;
}

// The shifted offset and the window of kernels::ByteRounding. All is in fixed point.
//
// With v the exact value, the shifted estimate s aims at v + zero_point + 1/2 + m, for a whole m.
// The margin bounds the roundings of the estimate one by one, so it holds without the last.
// (1) It is off by at most d: the margin, the rounding of the shifted offset, and 3/4 for rounding
//     a code to float32 and then to an integer.
// (2) Take m = floor(d). If the fraction of s is above 2 m, then v + zero_point + 1/2 lies strictly
//     between the whole part of s and the next, so that whole part is the code.
std::pair<float, int32_t> shifted(float offset, double margin, double zero_point) {
  constexpr double kHalf = kernels::kFixedOne / 2.0;
  const double shift = zero_point * kernels::kFixedOne + kHalf;
  const double rounding = (std::abs(offset + shift) + kHalf) * 0x1.01p-24;
  const double m = std::min(std::floor(margin + rounding + 0.75), kHalf);
  return {static_cast<float>(offset + shift + m),
          std::min(2 * static_cast<int32_t>(m), kernels::kFixedOne - 1)};
}

}  // namespace

// A channel that is left at zero has a limit of zero, so all its elements are settled exactly.
template <class Real>
RoundingTable<Real>::RoundingTable(const plan::Requantize& requantize,
                                   const std::vector<int64_t>& magnitudes, Range range,
                                   int64_t zero_point)
    : pitch_(round_up(std::ssize(requantize.channels.values) + kernels::kSlack, 16)),
      values_((Scales + magnitudes.size()) * pitch_) {
  const auto& channels = requantize.channels.values;
  std::fill_n(&at(Divisors, 0), pitch_, Real{1});
  std::fill(&at(Limits, std::ssize(channels)), &at(Limits, pitch_), Real{kNeverClose});
  for (int64_t index = 0; index < std::ssize(channels); ++index) {
    const plan::Requantize::Channel& channel = channels[index];
    if (set_clamp(index, channel, range, zero_point) && !set_exact(index, channel, magnitudes)) {
      set_estimate(index, channel.estimate, magnitudes);
    }
  }
  if (channels.size() == 1) {
    for (size_t array = 0; array < Scales + magnitudes.size(); ++array) {
      std::fill_n(&at(array, 1), kernels::kSlack, at(array, 0));
    }
  }
}

template <class Real>
bool RoundingTable<Real>::set_clamp(int64_t index, const plan::Requantize::Channel& channel,
                                    Range range, int64_t zero_point) {
  const Range clamp{std::clamp(channel.clamp.low, range.low, range.high),
                    std::clamp(channel.clamp.high, range.low, range.high)};
  const Range rounded{clamp.low - channel.zero_point, clamp.high - channel.zero_point};
  const Range codes{clamp.low + zero_point, clamp.high + zero_point};
  const int64_t shift = channel.zero_point + zero_point;
  if (std::max({rounded.magnitude(), codes.magnitude(), std::abs(shift)}) > kExactLimit<Real>) {
    return false;
  }
  at(Lows, index) = static_cast<Real>(rounded.low);
  at(Highs, index) = static_cast<Real>(rounded.high);
  at(ZeroPoints, index) = static_cast<Real>(shift);
  return true;
}

// Ties are common where the denominator D is small, so such a channel is computed exactly.
// With p bits of precision and a numerator n whose partial sums are below 2^(p-1):
// (1) every product and sum is exact, also when scaled by a power of two;
// (2) for any other D, the quotient is off by at most 2^-p |n| / D, which is less than 1 / (2 D);
// (3) n / D is a tie or at least 1 / (2 D) away from one, so the quotient rounds as n / D does.
// An odd D has no ties, and is left to the estimate.
template <class Real>
bool RoundingTable<Real>::set_exact(int64_t index, const plan::Requantize::Channel& channel,
                                    const std::vector<int64_t>& magnitudes) {
  if (!may_suit_exact_arithmetic(channel.offset) ||
      !std::ranges::all_of(channel.scales, may_suit_exact_arithmetic)) {
    return false;
  }
  const std::optional<CommonFraction> fraction = common_fraction(channel, magnitudes);
  if (!fraction || fraction->bound >= kExactLimit<Real> / 2 || fraction->denominator > INT64_MAX) {
    return false;
  }
  const auto denominator = static_cast<uint64_t>(fraction->denominator);
  const bool is_power_of_two = std::has_single_bit(denominator);
  if (!is_power_of_two && (denominator > kLargestDivisor || denominator % 2 != 0)) return false;

  const Real unit = is_power_of_two ? 1 / static_cast<Real>(denominator) : 1;
  const auto scaled = [&](Int128 numerator) {
    return static_cast<Real>(static_cast<int64_t>(numerator)) * unit;
  };
  at(Offsets, index) = scaled(fraction->offset);
  for (size_t i = 0; i < magnitudes.size(); ++i)
    at(Scales + i, index) = scaled(fraction->scales[i]);
  at(Limits, index) = kNeverClose;
  if (!is_power_of_two) at(Divisors, index) = static_cast<Real>(denominator);
  divides_ |= !is_power_of_two;
  return true;
}

template <class Real>
void RoundingTable<Real>::set_estimate(int64_t index, const plan::Requantize::Estimate& estimate,
                                       const std::vector<int64_t>& magnitudes) {
  if (!(estimate.margin < 0.5)) return;
  double bound = std::abs(estimate.offset);
  for (size_t i = 0; i < magnitudes.size(); ++i) {
    bound += std::abs(estimate.scales[i]) * (static_cast<double>(magnitudes[i]) + 1);
  }
  // It must not overflow to NaN, in fixed point either.
  if (!(bound < std::numeric_limits<Real>::max() / 2 / kernels::kFixedOne)) return;

  at(Offsets, index) = static_cast<Real>(estimate.offset);
  for (size_t i = 0; i < magnitudes.size(); ++i) {
    at(Scales + i, index) = static_cast<Real>(estimate.scales[i]);
  }
  // The step down makes up for rounding 1/2 - margin.
  at(Limits, index) = std::nextafter(static_cast<Real>(0.5 - estimate.margin), Real{0});
}

template <class Real>
kernels::Rounding<Real> RoundingTable<Real>::rounding(kernels::Settler settler) const {
  return {{array(Scales), pitch_, array(Offsets), settler},
          array(Limits),
          divides_ ? array(Divisors) : nullptr,
          array(Lows),
          array(Highs),
          array(ZeroPoints)};
}

template class RoundingTable<float>;
template class RoundingTable<double>;

std::optional<ByteRoundingTable> ByteRoundingTable::of(const kernels::Rounding<float>& rounding,
                                                       int64_t channels,
                                                       const std::vector<int64_t>& magnitudes) {
  const auto is_shared = [&](const float* array) {
    return std::count(array, array + channels, *array) == channels;
  };
  const float zero_point = *rounding.zero_points;
  if (rounding.divisors != nullptr || !is_shared(rounding.lows) || !is_shared(rounding.highs) ||
      !is_shared(rounding.zero_points) || zero_point < 0 ||
      zero_point > kernels::kByteZeroPointLimit) {
    return std::nullopt;
  }
  // Scaling by a power of two changes no rounding.
  const kernels::Estimate<float>& estimate = rounding.estimate;
  const int64_t terms = std::ssize(magnitudes);
  const int64_t pitch = estimate.term_stride;
  const auto to_fixed_point = [](float value) { return value * kernels::kFixedOne; };
  ByteRoundingTable table;
  table.parameters_.resize((2 + terms) * pitch);
  float* const shifted_offsets = table.parameters_.data();
  float* const offsets = shifted_offsets + pitch;
  std::transform(estimate.offsets, estimate.offsets + pitch, offsets, to_fixed_point);
  std::transform(estimate.scales, estimate.scales + terms * pitch, offsets + pitch, to_fixed_point);

  const bool is_exact = is_shared(rounding.limits) && *rounding.limits == kNeverClose;
  const auto margin_of = [](float limit) {
    return std::max(0.5 - limit, 0.0) * kernels::kFixedOne;
  };
  table.windows_.resize(pitch);
  std::copy_n(offsets, pitch, shifted_offsets);
  for (int64_t i = 0; i < pitch && !is_exact; ++i) {
    std::tie(shifted_offsets[i], table.windows_[i]) =
        shifted(offsets[i], margin_of(rounding.limits[i]), zero_point);
  }
  // Rounding to fixed point moves the estimate by at most 1/2. If it is then more than
  // floor(margin + 1/2) from a tie, it was more than the margin from it.
  const double widest = margin_of(*std::min_element(rounding.limits, rounding.limits + pitch));
  table.rounding_ = {
      .estimate = {offsets + pitch, pitch, offsets, estimate.settler},
      .shifted_offsets = shifted_offsets,
      .windows = table.windows_.data(),
      .widest_margin = static_cast<int32_t>(std::floor(widest + 0.5)),
      .is_exact = is_exact,
      .channel_mask = channels == 1 ? 0 : -1,
      .range = {static_cast<int32_t>(zero_point), static_cast<uint8_t>(*rounding.lows + zero_point),
                static_cast<uint8_t>(*rounding.highs + zero_point)},
      // One part in a thousand is more than the estimate's roundings can add.
      .is_bounded = 1.001 * largest_estimate(estimate, channels, magnitudes) * kernels::kFixedOne <=
                    kernels::kFixedLimit};
  return table;
}

}  // namespace exactq::engine
