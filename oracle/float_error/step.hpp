#pragma once

#include <functional>
#include <vector>

#include "oracle/numbers/interval.hpp"
#include "oracle/site.hpp"

namespace exactq::oracle {

// For each element of a tensor, the values that it may have.
using Ranges = std::vector<Interval>;

inline double magnitude_of(Interval x) { return std::max(std::fabs(x.low), std::fabs(x.high)); }

enum class Case : uint8_t { Worst, Typical };

// The rounding errors of one float type.
class Precision {
 public:
  Precision() = default;  // Exact, as integers are.
  explicit Precision(DataType type, Case errors = Case::Worst);

  bool is_typical() const { return case_ == Case::Typical; }

  // The relative error after so many roundings: (1 + u)^count - 1 is at most this.
  double after(double count) const { return std::expm1(count * unit_); }
  // The error of a sum, relative to the sum of its terms' magnitudes. `share` is what is left of
  // that after cancellation.
  double of_sum(double count, double share = 1) const;
  // For what is typically computed in float32, even beside narrower data.
  double after_wide(double count) const;
  // The relative error of exp, log, tanh and their kin, for which no standard sets a bound.
  double of_functions() const;

  // `x` with an error of `ratio * magnitude`, and with underflow. Unknown if it may overflow.
  Interval widen(Interval x, double ratio, double magnitude) const;
  Interval widen(Interval x, double ratio) const { return widen(x, ratio, magnitude_of(x)); }

 private:
  Case case_ = Case::Worst;
  double unit_ = 0;
  double underflow_ = 0;
  double max_ = INFINITY;
};

// A node, with what its operands may be.
struct FloatStep {
  Site site;
  std::vector<const Ranges*> operands;
  Precision precision;
  // The additions before this node that a fused kernel may have merged with it.
  int64_t earlier_terms = 0;
  // If set, gives an error for each quotient of a Q, in steps.
  std::function<double()> dither;

  const Ranges& operator[](int k) const { return *operands[k]; }
};

struct FloatResult {
  Ranges ranges;
  int64_t terms = 0;  // For the next node's `earlier_terms`.
};

// What the node may give. A stored output is not yet converted to its type.
FloatResult with_float_error(const FloatStep& step);

}  // namespace exactq::oracle
