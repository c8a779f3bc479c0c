#include "oracle/float_error/operators.hpp"
#include "oracle/ops/affine.hpp"
#include "oracle/ops/binary.hpp"
#include "oracle/ops/cast.hpp"
#include "oracle/ops/quantize.hpp"
#include "oracle/ops/select.hpp"
#include "oracle/ops/sum.hpp"
#include "oracle/ops/unary.hpp"

namespace exactq::oracle {

namespace {

// The error of a function of one operand is a ratio of some magnitude.
std::pair<double, double> error_of(const op::Unary& op, const Precision& precision, double x,
                                   double y) {
  using enum op::Unary::Kind;
  switch (op.kind) {
    case Neg:
    case Abs:
    case Relu:
    case Floor:
    case Ceil:
    case RoundEven:
    case Not:
      return {0, 0};
    case LeakyRelu:
      return {precision.after(2), y};
    case Reciprocal:
    case Sqrt:
      return {precision.after(kSpareRoundings), y};
    case HardSigmoid:
      return {
          precision.after(kSpareRoundings),
          std::min(std::fabs(op.alpha) * x, 1 + std::fabs(double{op.beta})) + std::fabs(op.beta)};
    case HardSwish:
      return {precision.after(2 * kSpareRoundings), x};
    case Exp:  // Reducing the argument costs a rounding of it.
      return {precision.of_functions() + precision.after(std::min(x, 1024.0)),
              y == 0 ? 0x1p-1000 : y};
    case Log:
      return {precision.of_functions(), y + 1};
    // Approximations of these are accurate relative to 1, not to a result in the tail.
    case Sigmoid:
    case Tanh:
    case Erf:
      return {precision.of_functions(), 1};
    case Gelu:
    case GeluTanh:
      return {precision.of_functions(), x};
  }
  __builtin_unreachable();
}

// The oracle's own Floor and Ceil are loose on an interval that holds a half.
Interval range_under(const op::Unary& op, Interval x) {
  if (op.kind == op::Unary::Floor) return {std::floor(x.low), std::floor(x.high)};
  if (op.kind == op::Unary::Ceil) return {std::ceil(x.low), std::ceil(x.high)};
  return oracle::apply(op, x);
}

bool is_mask(const Ranges& ranges) {
  return std::ranges::all_of(
      ranges, [](Interval x) { return x.is_point() && (x.low == 0 || std::fabs(x.low) == 1); });
}

}  // namespace

// It may be computed as code * scale - zero_point * scale.
FloatResult bound(const op::Dequantize& op, const FloatStep& in) {
  const Parameters parameters(in.site, op.granularity);
  const double ratio = in.precision.after(2);
  return {each_element(in, [&](int64_t i) {
    const int64_t slot = parameters.slot_of(i);
    const Interval steps = in[0][i] - in[2][slot];
    // ONNX wants no zero point for int32, and its own evaluator subtracts one in that type.
    const bool may_wrap = in.site.input(0).type == DataType::Int32 &&
                          (steps.low < INT32_MIN || steps.high > INT32_MAX);
    if (may_wrap || in.precision.widen(steps, ratio).is_unknown()) return Interval::unknown();
    const double codes = magnitude_of(in[0][i]) + magnitude_of(in[2][slot]);
    return in.precision.widen(steps * in[1][slot], ratio, codes * magnitude_of(in[1][slot]));
  })};
}

// The quotient may come from a reciprocal, and the zero point may be added before rounding.
FloatResult bound(const op::Quantize& op, const FloatStep& in) {
  const Parameters parameters(in.site, op.granularity);
  const DataType type = in.site.output().type;
  const Precision precision(op.precision);
  const auto converted = [&](int k, int64_t index) {
    const bool is_same = in.site.input(k).type == op.precision;
    return is_same ? in[k][index] : precision.widen(in[k][index], precision.after(1));
  };
  return {each_element(in, [&](int64_t i) {
    const int64_t slot = parameters.slot_of(i);
    const Interval quotient = converted(0, i) / converted(1, slot);
    const Interval zero_point = in[2][slot];
    const double error = std::isinf(quotient.low)
                             ? 0
                             : precision.after(kSpareRoundings) * magnitude_of(quotient) +
                                   Precision(DataType::Float32).after(1) * magnitude_of(zero_point);
    Interval steps = quotient + Interval::between(-error, error);
    if (in.dither) steps = steps + Interval(in.dither());
    if (is_float(type)) return steps + zero_point;
    const Range range = range_of(type);
    return clamp(round_to_integer(steps) + zero_point, Interval(static_cast<double>(range.low)),
                 Interval(static_cast<double>(range.high)));
  })};
}

// ONNX is silent on an input of zeros alone.
FloatResult bound(const op::DynamicParameter& op, const FloatStep& in) {
  const Precision precision(DataType::Float32);
  Interval low(0.0);
  Interval high(0.0);
  for (const Interval x : in[0]) {
    low = min(low, x);
    high = max(high, x);
  }
  if (!((high - low).low > 0)) return {{Interval::unknown()}};
  const Interval scale = precision.widen((high - low) / Interval(255.0), precision.after(3));
  if (op.kind == op::DynamicParameter::Scale) return {{scale}};
  const Interval zero_point = precision.widen(-low / scale, precision.after(2));
  return {{round_to_integer(clamp(zero_point, Interval(0.0), Interval(255.0)))}};
}

FloatResult bound(const op::Affine& op, const FloatStep& in) {
  return weighted_sum(op, in, in.site.input_count());
}

FloatResult bound(const op::Sum& op, const FloatStep& in) {
  return weighted_sum(op, in, in.site.input_count());
}

FloatResult bound(const op::Round& op, const FloatStep& in) {
  return {exactly(op, in), in.earlier_terms};
}
FloatResult bound(const op::Cast& op, const FloatStep& in) { return {exactly(op, in)}; }
FloatResult bound(const op::Clip& op, const FloatStep& in) { return {exactly(op, in)}; }

FloatResult bound(const op::Unary& op, const FloatStep& in) {
  return {each_element(in, [&](int64_t i) {
    const Interval y = range_under(op, in[0][i]);
    const auto [ratio, magnitude] =
        error_of(op, in.precision, magnitude_of(in[0][i]), magnitude_of(y));
    return in.precision.widen(y, ratio, magnitude);
  })};
}

FloatResult bound(const op::Binary& op, const FloatStep& in) {
  using enum op::Binary::Kind;
  // Arithmetic on a mask is exact, and must be seen to be: its result is multiplied by -3.4e38.
  if (in.precision.is_typical() &&
      ((op.kind == Mul && (is_mask(in[0]) || is_mask(in[1]))) ||
       ((op.kind == Add || op.kind == Sub) && is_mask(in[0]) && is_mask(in[1]))))
    return {exactly(op, in)};
  if (op.kind == Add || op.kind == Sub) return weighted_sum(op, in, 1);
  Ranges ranges = exactly(op, in);
  if (op.kind == Mul || op.kind == Div || op.kind == PRelu)
    return with_relative_error(std::move(ranges), in, in.precision.after(2));
  if (op.kind != Pow) return {std::move(ranges)};
  // As exp(b * log(a)), whose argument has a function's error.
  for (Interval& y : ranges) {
    const double argument = std::fabs(std::log(std::max(magnitude_of(y), 0x1p-1000)));
    y = in.precision.widen(y, in.precision.of_functions() * (1 + argument));
  }
  return {std::move(ranges)};
}

FloatResult bound(const op::Where&, const FloatStep& in) {
  return {each_element(in, [condition = broadcast_operand(in, 0), a = broadcast_operand(in, 1),
                            b = broadcast_operand(in, 2)](int64_t i) {
    if (condition(i).is_point()) return condition(i).low == 0 ? b(i) : a(i);
    return hull(min(a(i), b(i)), max(a(i), b(i)));
  })};
}

}  // namespace exactq::oracle
