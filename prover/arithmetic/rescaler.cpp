#include "prover/arithmetic/rescaler.hpp"

#include <algorithm>
#include <cmath>

#include "prover/arithmetic/site.hpp"

namespace exactq::prover {
namespace {

using Family = Arithmetic::Family;
using Wide = __int128;

constexpr int kWidestRange = 62;
// No product of a value and a significand has this many bits, so a longer shift rounds alike.
constexpr int kLongestShift = 110;

// value / 2^shift, rounded once.
Wide shifted_right(Wide value, int shift, Rounding rounding) {
  if (shift <= 0) return value * (Wide{1} << -shift);
  shift = std::min(shift, kLongestShift);
  const Wide half = Wide{1} << (shift - 1);
  switch (rounding) {
    case Rounding::TiesToEven:
      return (value + half - 1 + ((value >> shift) & 1)) >> shift;
    case Rounding::TiesUp:
      return (value + half) >> shift;
    case Rounding::TiesAway:
    case Rounding::Twice:
      return (value + half - (value < 0 ? 1 : 0)) >> shift;
    case Rounding::Floor:
      return value >> shift;
    case Rounding::TowardZero:
      return value / (2 * half);
  }
  __builtin_unreachable();
}

double ratio_as_worked_out(Arithmetic::Ratio way, const Scales& scales) {
  const auto narrow = [](double value) { return static_cast<float>(value); };
  const float product = narrow(scales.alpha) * narrow(scales.input) * narrow(scales.weight);
  if (way == Arithmetic::Ratio::Float32) return product / narrow(scales.output);
  return way == Arithmetic::Ratio::RoundedProduct ? product / scales.output : scales.ratio();
}

double checked_ratio(const Arithmetic& arithmetic, const Scales& scales) {
  const double ratio = ratio_as_worked_out(arithmetic.ratio, scales);
  known_if(arithmetic.family == Family::Mlas || ratio >= 0,
           "the target takes no negative multiplier");
  known_if(arithmetic.family != Family::Xnnpack || (0x1p-32 <= ratio && ratio < 256),
           "XNNPACK takes multipliers from 2^-32 up to 256");
  known_if(arithmetic.family != Family::Tosa || ratio >= 0x1p-32,
           "TOSA takes no multiplier below 2^-32");
  return ratio;
}

}  // namespace

Range range_of_bits(int bits) {
  const int64_t half = int64_t{1} << (std::min(bits, kWidestRange) - 1);
  return {-half, half - 1};
}

int64_t wrapped(Wide value, int bits) {
  if (bits > kWidestRange) {
    const Range range = range_of_bits(bits);
    return static_cast<int64_t>(std::clamp<Wide>(value, range.low, range.high));
  }
  return static_cast<int64_t>(static_cast<uint64_t>(value) << (64 - bits)) >> (64 - bits);
}

Rescaler::Rescaler(const Arithmetic& arithmetic, const Scales& scales)
    : Rescaler(arithmetic, checked_ratio(arithmetic, scales)) {
  exact_ = scales.ratio();
}

Rescaler::Rescaler(const Arithmetic& arithmetic, double factor)
    : exact_(factor),
      multiplier_(factor),
      bits_(arithmetic.multiplier_bits),
      // XNNPACK clamps the 64-bit product, where the others cut it to the accumulator's width.
      register_bits_(arithmetic.family == Family::Xnnpack ? Arithmetic::kUnlimited
                                                          : arithmetic.accumulator_bits),
      rounding_(arithmetic.rounding) {
  known_if(std::fabs(factor) < 0x1p29, "the multiplier is 2^29 or more");
  if (is_float()) return;

  // TFLite rounds its short multiplier from the long one.
  const bool is_tflite = arithmetic.family == Family::Tflite;
  const int first_bits = is_tflite ? 31 : bits_;
  significand_ = std::llround(std::ldexp(std::frexp(factor, &exponent_), first_bits));
  if (significand_ == int64_t{1} << first_bits) {
    significand_ /= 2;
    ++exponent_;
  }
  if (is_tflite && exponent_ < -31) significand_ = exponent_ = 0;
  if (bits_ != first_bits) {
    known_if(exponent_ < 8, "with 16-bit codes the target takes multipliers below 128");
    const Wide shortened = shifted_right(significand_, first_bits - bits_, Rounding::TiesUp);
    significand_ = std::min(static_cast<int64_t>(shortened), (int64_t{1} << bits_) - 1);
  }
  multiplier_ = std::ldexp(static_cast<double>(significand_), exponent_ - bits_);
}

int64_t Rescaler::operator()(int64_t value) const {
  if (is_float()) {
    const float product = static_cast<float>(value) * static_cast<float>(multiplier_);
    return std::llrint(std::clamp(product, -0x1p40F, 0x1p40F));
  }
  if (rounding_ != Rounding::Twice) {
    return wrapped(shifted_right(Wide{value} * significand_, bits_ - exponent_, rounding_),
                   register_bits_);
  }
  const Wide raised = wrapped(value * (Wide{1} << std::max(exponent_, 0)), register_bits_);
  const Wide high_half = shifted_right(raised * significand_, bits_, Rounding::TiesUp);
  return static_cast<int64_t>(shifted_right(high_half, std::max(-exponent_, 0), rounding_));
}

Range Rescaler::safe_range() const {
  if (is_float()) return range_of_bits(Arithmetic::kUnlimited);
  const Range range = range_of_bits(register_bits_);
  const int64_t raised = int64_t{1} << std::max(exponent_, 0);
  return {range.low / raised, range.high / raised};
}

double Rescaler::error_up_to(double magnitude) const {
  // (1) The multiplier is off. exact_ itself has been through three roundings of a double.
  double error = magnitude * (std::fabs(multiplier_ - exact_) + std::fabs(exact_) * 0x1p-50);
  // (2) In float32 the value and the product are rounded, each by a relative 2^-24.
  if (is_float()) error += magnitude * std::fabs(multiplier_) * 0x1.01p-23 + 0x1p-149;
  // (3) The first of two roundings adds half a step of the high half, 2^exponent_ of a code.
  if (rounding_ == Rounding::Twice && exponent_ < 0) error += std::ldexp(0.5, exponent_);
  // (4) The last rounding.
  return error + (rounding_ == Rounding::Floor || rounding_ == Rounding::TowardZero ? 1 : 0.5);
}

}  // namespace exactq::prover
