#pragma once

#include "oracle/float_error/step.hpp"
#include "oracle/ops/operands.hpp"

// Each operator's own formula on intervals, widened by the errors of its roundings. A sum of n
// terms errs by at most ((1 + u)^n - 1) times the sum of their magnitudes, in whichever order it is
// taken.
namespace exactq::oracle {

// Beside a sum's own: for scales, reciprocals and factors that a kernel folds together.
inline constexpr int64_t kSpareRoundings = 4;

using View = Interval (*)(Interval);
inline Interval as_is(Interval x) { return x; }
inline Interval either_sign(Interval x) {
  return Interval::between(-magnitude_of(x), magnitude_of(x));
}

class RangeSource final : public Source<Interval> {
 public:
  RangeSource(const Ranges& ranges, View view) : ranges_(ranges), view_(view) {}
  Interval at(int64_t index) override { return view_(ranges_[index]); }

 private:
  const Ranges& ranges_;
  View view_;
};

template <class Function>
Ranges each_element(const FloatStep& in, Function&& function) {
  Ranges ranges(element_count(in.site.output().shape));
  for (int64_t i = 0; i < std::ssize(ranges); ++i) ranges[i] = function(i);
  return ranges;
}

inline auto broadcast_operand(const FloatStep& in, int k) {
  return [&ranges = in[k], map = IndexMap::broadcast(in.site.shape(k), in.site.output().shape)](
             int64_t index) { return ranges[map(index)]; };
}

// The operator with no rounding.
template <class Op>
Ranges exactly(const Op& op, const FloatStep& in, View view = as_is) {
  std::vector<RangeSource> sources;
  std::vector<Source<Interval>*> pointers;
  sources.reserve(in.operands.size());
  for (const Ranges* operand : in.operands)
    pointers.push_back(&sources.emplace_back(*operand, view));
  return each_element(in, formula(op, Operands<Interval>{in.site, pointers, false, nullptr}));
}

inline FloatResult with_relative_error(Ranges ranges, const FloatStep& in, double ratio) {
  for (Interval& x : ranges) x = in.precision.widen(x, ratio);
  return {std::move(ranges), in.earlier_terms};
}

// For an operator that is linear in its operands. Its terms have the largest sum where each operand
// may take either sign. A mean's sum is `count` times its result, and must not overflow.
template <class Op>
FloatResult weighted_sum(const Op& op, const FloatStep& in, int64_t count, bool is_mean = false) {
  const int64_t terms = count + in.earlier_terms;
  const auto roundings = static_cast<double>(terms + kSpareRoundings);
  const double factor = is_mean ? static_cast<double>(count) : 1;
  Ranges ranges = exactly(op, in);
  const Ranges reach = exactly(op, in, either_sign);
  for (size_t i = 0; i < ranges.size(); ++i) {
    const double magnitude = magnitude_of(reach[i]);
    const double ratio = in.precision.of_sum(roundings, magnitude_of(ranges[i]) / magnitude);
    ranges[i] = in.precision.widen(ranges[i], ratio / factor, magnitude * factor);
  }
  return {std::move(ranges), terms};
}

// elementwise.cpp
FloatResult bound(const op::Dequantize& op, const FloatStep& in);
FloatResult bound(const op::Quantize& op, const FloatStep& in);
FloatResult bound(const op::DynamicParameter& op, const FloatStep& in);
FloatResult bound(const op::Affine& op, const FloatStep& in);
FloatResult bound(const op::Sum& op, const FloatStep& in);
FloatResult bound(const op::Round& op, const FloatStep& in);
FloatResult bound(const op::Cast& op, const FloatStep& in);
FloatResult bound(const op::Clip& op, const FloatStep& in);
FloatResult bound(const op::Unary& op, const FloatStep& in);
FloatResult bound(const op::Binary& op, const FloatStep& in);
FloatResult bound(const op::Where&, const FloatStep& in);

// sums.cpp
FloatResult bound(const op::Resample& op, const FloatStep& in);
FloatResult bound(const op::MatMul&, const FloatStep& in);
FloatResult bound(const op::Gemm& op, const FloatStep& in);
FloatResult bound(const op::Conv&, const FloatStep& in);
FloatResult bound(const op::Pool& op, const FloatStep& in);
FloatResult bound(const op::Reduce& op, const FloatStep& in);
FloatResult bound(const op::TopK& op, const FloatStep& in);

// normalizations.cpp
FloatResult bound(const op::Softmax& op, const FloatStep& in);
FloatResult bound(const op::Normalize& op, const FloatStep& in);
FloatResult bound(const op::BatchNormalize& op, const FloatStep& in);

}  // namespace exactq::oracle
