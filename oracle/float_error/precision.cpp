#include "oracle/float_error/step.hpp"

namespace exactq::oracle {

Precision::Precision(DataType type, Case errors) : case_(errors) {
  if (!is_float(type)) return;
  const FloatFormat format = format_of(type);
  unit_ = std::ldexp(1, -format.precision);
  // Kernels flush float32's subnormal numbers to zero, but not those of a type with little range.
  const double smallest = std::ldexp(1, format.min_exponent - format.precision + 1);
  underflow_ = std::max<double>(smallest, std::numeric_limits<float>::min());
  max_ = format.max * (1 + unit_ / 2);
}

// Typically, the partial sums of terms that cancel stay small, and cost a few roundings in all.
// Those that grow cost a random walk. Only equal terms keep rounding one way.
double Precision::of_sum(double count, double share) const {
  if (case_ == Case::Worst) return after(count);
  constexpr double kFew = 8;
  if (!(share < 1)) share = 1;
  return std::min(after(count),
                  after(kFew + 2 * std::sqrt(count) * share) + after_wide(count / 4 * share));
}

double Precision::after_wide(double count) const {
  return case_ == Case::Worst ? after(count) : std::expm1(count * std::min(unit_, 0x1p-24));
}

double Precision::of_functions() const {
  constexpr double kSixteenFloat32Ulp = 0x1p-19;
  return unit_ == 0 ? 0 : kSixteenFloat32Ulp + after(4);
}

Interval Precision::widen(Interval x, double ratio, double magnitude) const {
  if (unit_ == 0 || ratio == 0 || magnitude == 0 || std::isinf(x.low)) return x;
  // Narrow floats are typically summed in wider ones, so that only a result overflows.
  if (!((case_ == Case::Worst ? magnitude : magnitude_of(x)) <= max_)) return Interval::unknown();
  // Each rounding may underflow.
  const double error = ratio * (magnitude + underflow_ / unit_);
  return Interval::between(x.low - error, x.high + error);
}

}  // namespace exactq::oracle
