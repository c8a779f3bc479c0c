// Each operator's own formula on intervals, widened by the errors of its roundings. A sum of n
// terms errs by at most ((1 + u)^n - 1) times the sum of their magnitudes, in whichever order it is
// taken.
#include "oracle/filters/dense_product.hpp"
#include "oracle/float_error/step.hpp"
#include "oracle/ops/affine.hpp"
#include "oracle/ops/binary.hpp"
#include "oracle/ops/cast.hpp"
#include "oracle/ops/movement.hpp"
#include "oracle/ops/normalize.hpp"
#include "oracle/ops/pool.hpp"
#include "oracle/ops/quantize.hpp"
#include "oracle/ops/reduce.hpp"
#include "oracle/ops/resample.hpp"
#include "oracle/ops/select.hpp"
#include "oracle/ops/softmax.hpp"
#include "oracle/ops/sum.hpp"
#include "oracle/ops/top_k.hpp"
#include "oracle/ops/unary.hpp"

namespace exactq::oracle {
namespace {

// Beside a sum's own: for scales, reciprocals and factors that a kernel folds together.
constexpr int64_t kSpareRoundings = 4;

using View = Interval (*)(Interval);
Interval as_is(Interval x) { return x; }
Interval either_sign(Interval x) { return Interval::between(-magnitude_of(x), magnitude_of(x)); }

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

auto broadcast_operand(const FloatStep& in, int k) {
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

FloatResult with_relative_error(Ranges ranges, const FloatStep& in, double ratio) {
  for (Interval& x : ranges) x = in.precision.widen(x, ratio);
  return {std::move(ranges), in.earlier_terms};
}

// For an operator that is linear in its operands. Its terms have the largest sum where each operand
// may take either sign. A mean's sum is `count` times its result, and must not overflow.
template <class Op>
FloatResult weighted_sum(const Op& op, const FloatStep& in, int64_t count, bool is_mean = false) {
  const int64_t terms = count + in.earlier_terms;
  const double ratio = in.precision.after(static_cast<double>(terms + kSpareRoundings));
  const double factor = is_mean ? static_cast<double>(count) : 1;
  Ranges ranges = exactly(op, in);
  const Ranges reach = exactly(op, in, either_sign);
  for (size_t i = 0; i < ranges.size(); ++i)
    ranges[i] = in.precision.widen(ranges[i], ratio / factor, magnitude_of(reach[i]) * factor);
  return {std::move(ranges), terms};
}

// It may be computed as code * scale - zero_point * scale.
FloatResult bound(const op::Dequantize& op, const FloatStep& in) {
  const Parameters parameters(in.site, op.granularity);
  const double ratio = in.precision.after(2);
  return {each_element(in, [&](int64_t i) {
    const int64_t slot = parameters.slot_of(i);
    const Interval steps = in[0][i] - in[2][slot];
    if (in.precision.widen(steps, ratio).is_unknown()) return Interval::unknown();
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
    const Interval steps = quotient + Interval::between(-error, error);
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

FloatResult bound(const op::Unary& op, const FloatStep& in) {
  return {each_element(in, [&](int64_t i) {
    const Interval y = oracle::apply(op, in[0][i]);
    const auto [ratio, magnitude] =
        error_of(op, in.precision, magnitude_of(in[0][i]), magnitude_of(y));
    return in.precision.widen(y, ratio, magnitude);
  })};
}

FloatResult bound(const op::Binary& op, const FloatStep& in) {
  using enum op::Binary::Kind;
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

template <Movement Op>
FloatResult bound(const Op& op, const FloatStep& in) {
  if (std::is_same_v<Op, op::Gather> && !std::ranges::all_of(in[1], &Interval::is_point))
    return {each_element(in, [](int64_t) { return Interval::unknown(); })};
  return {exactly(op, in), in.earlier_terms};
}

// Positions are computed in floats too. That errs by a few roundings of the axis's length, and can
// bring in a neighbour whose exact weight is zero.
FloatResult bound(const op::Resample& op, const FloatStep& in) {
  double largest = 0;
  for (const Interval x : in[0])
    largest = x.is_unknown() ? INFINITY : std::max(largest, magnitude_of(x));
  int64_t taps = 1;
  double lengths = 0;
  for (const op::Resample::Axis& axis : op.axes) {
    size_t most = 1;
    for (const auto& each : axis.taps) most = std::max(most, each.size());
    taps *= static_cast<int64_t>(most);
    lengths += static_cast<double>(in.site.shape(0)[axis.axis] + kSpareRoundings);
  }
  FloatResult result = weighted_sum(op, in, taps);
  const double ratio = in.precision.after(4 * kSpareRoundings * lengths);
  for (Interval& y : result.ranges) y = in.precision.widen(y, ratio, largest);
  return result;
}

// An operand of a product as midpoints, their magnitudes, and those with the radii added.
struct Factor {
  std::vector<double> middle, inner, outer;

  explicit Factor(const Ranges& ranges) {
    for (const Interval x : ranges) {
      middle.push_back(x.low / 2 + x.high / 2);
      inner.push_back(std::fabs(middle.back()));
      outer.push_back(magnitude_of(x));
    }
  }
};

// alpha * (the sum of products) + addend(index).
// (1) With midpoints a, b and radii r, s, a product is within (|a| + r) (|b| + s) - |a| |b| of a b.
// (2) The sums in doubles err as any sum does.
template <class Addend>
FloatResult product_plus(const FloatStep& in, double alpha, Addend addend) {
  const Contraction terms = *Contraction::of(in.site);
  const int64_t count = terms.depth() + in.earlier_terms;
  const double ratio = in.precision.after(static_cast<double>(count + 2 * kSpareRoundings));
  if (in[0].empty() || in[1].empty())
    return with_relative_error(each_element(in, addend), in, ratio);
  const Factor a(in[terms.left.operand]);
  const Factor b(in[terms.right.operand]);
  const auto middle = sums_of_products(terms, a.middle.data(), b.middle.data());
  const auto inner = sums_of_products(terms, a.inner.data(), b.inner.data());
  const auto outer = sums_of_products(terms, a.outer.data(), b.outer.data());
  const double own_error = static_cast<double>(terms.depth() + kSpareRoundings) * 0x1p-51;
  const auto element = [&](int64_t i) {
    const double radius = outer[i] - inner[i] + own_error * outer[i];
    const Interval sum = Interval::between(middle[i] - radius, middle[i] + radius);
    if (in.precision.widen(sum, ratio, outer[i]).is_unknown()) return Interval::unknown();
    return in.precision.widen(Interval(alpha) * sum + addend(i), ratio,
                              std::fabs(alpha) * outer[i] + magnitude_of(addend(i)));
  };
  return {each_element(in, element), count};
}

Interval no_addend(int64_t) { return Interval(0.0); }

FloatResult bound(const op::MatMul&, const FloatStep& in) { return product_plus(in, 1, no_addend); }

FloatResult bound(const op::Gemm& op, const FloatStep& in) {
  if (in.site.input_count() < 3) return product_plus(in, op.alpha, no_addend);
  return product_plus(in, op.alpha, [&, c = broadcast_operand(in, 2)](int64_t i) {
    return Interval(op.beta) * c(i);
  });
}

FloatResult bound(const op::Conv&, const FloatStep& in) {
  if (in.site.input_count() < 3) return product_plus(in, 1, no_addend);
  return product_plus(in, 1, [&, y = split_at(in.site.output().shape, 1)](int64_t i) {
    return in[2][i / y.inner % y.length];
  });
}

FloatResult bound(const op::Pool& op, const FloatStep& in) {
  using enum op::Pool::Kind;
  if (op.kind == Max || op.kind == MaxIndex || op.kind == MaxIndexColumnMajor)
    return {exactly(op, in)};
  int64_t taps = 1;
  for (const op::WindowAxis& axis : op.window) taps *= axis.size;
  return weighted_sum(op, in, taps, op.kind != Sum);
}

FloatResult bound(const op::Reduce& op, const FloatStep& in) {
  if (op.kind == op::Reduce::Max || op.kind == op::Reduce::Min) return {exactly(op, in)};
  const int64_t length = std::max<int64_t>(Lanes(in.site.shape(0), op.axes).length(), 1);
  return weighted_sum(op, in, length, op.kind == op::Reduce::Mean);
}

// The k-th best value rises with every element. Its index is open wherever two ranges overlap.
FloatResult bound(const op::TopK& op, const FloatStep& in) {
  if (op.kind == op::TopK::Indices) return {exactly(op, in)};
  const Ranges low = exactly(op, in, [](Interval x) { return Interval(x.low); });
  const Ranges high = exactly(op, in, [](Interval x) { return Interval(x.high); });
  return {each_element(in, [&](int64_t i) { return hull(low[i], high[i]); })};
}

// An exponential above and a sum of them below. Rounding x - max moves exp by |x - max| roundings,
// and |x - max| is at most |log y|.
FloatResult bound(const op::Softmax& op, const FloatStep& in) {
  const Precision& precision = in.precision;
  const auto length =
      static_cast<double>(split_at(in.site.shape(0), op.first_axis, op.end_axis).length);
  const double of_sum = 2 * precision.of_functions() + precision.after(2 * length);
  Ranges ranges = exactly(op, in);
  for (size_t i = 0; i < ranges.size(); ++i) {
    Interval& y = ranges[i];
    const double size = std::max(magnitude_of(y), 0x1p-1000);
    if (op.logarithm) {
      y = precision.widen(y, precision.of_functions(), size + magnitude_of(in[0][i]));
      y = precision.widen(y, of_sum, 1);
    } else {
      y = precision.widen(y, of_sum + precision.after(2 * std::fabs(std::log(size))), size);
    }
  }
  return {std::move(ranges)};
}

// It may be computed as x * factor + (bias - mean * factor).
Interval normalized(const FloatStep& in, Interval x, Interval mean, Interval variance,
                    Interval gain, Interval bias) {
  const Interval factor = gain / sqrt(variance);
  const double ratio =
      in.precision.after(static_cast<double>(in.earlier_terms + 3 * kSpareRoundings));
  return in.precision.widen(
      (x - mean) * factor + bias, ratio,
      (magnitude_of(x) + magnitude_of(mean)) * magnitude_of(factor) + magnitude_of(bias));
}

// The variance may be computed in one pass, as the mean square less the square of the mean.
FloatResult bound(const op::Normalize& op, const FloatStep& in) {
  const Lanes lanes(in.site.shape(0), op.axes);
  const auto length = static_cast<double>(lanes.length());
  const double ratio = in.precision.after(length + kSpareRoundings);
  const auto statistics = [&](int64_t lane) {
    const auto mean_of = [&](auto term) {
      Interval sum(0.0);
      lanes.for_each(lane, [&](int64_t member) { sum = sum + term(in[0][member]); });
      return sum / Interval(length);
    };
    const Interval mean = mean_of(as_is);
    const Interval variance = mean_of([&](Interval x) { return square(x - mean); });
    const double squares = magnitude_of(mean_of(square<Interval>)) * length;
    return std::pair(in.precision.widen(mean, ratio, magnitude_of(mean_of(either_sign))),
                     in.precision.widen(variance, 3 * ratio / length, squares));
  };
  Cache<std::pair<Interval, Interval>> cache;
  return {each_element(
      in, [&, gain = broadcast_operand(in, 1), bias = broadcast_operand(in, 2)](int64_t i) {
        const int64_t lane = lanes.lane_of(i);
        const auto [mean, variance] = cache.get(lane, [&] { return statistics(lane); });
        return normalized(in, in[0][i], mean, variance + Interval(op.epsilon), gain(i), bias(i));
      })};
}

FloatResult bound(const op::BatchNormalize& op, const FloatStep& in) {
  const auto element = [&, gain = broadcast_operand(in, 1), bias = broadcast_operand(in, 2),
                        mean = broadcast_operand(in, 3),
                        variance = broadcast_operand(in, 4)](int64_t i) {
    return normalized(in, in[0][i], mean(i), variance(i) + Interval(op.epsilon), gain(i), bias(i));
  };
  return {each_element(in, element), in.earlier_terms};
}

}  // namespace

FloatResult with_float_error(const FloatStep& step) {
  if (element_count(step.site.output().shape) == 0) return {};
  return std::visit([&](const auto& op) { return bound(op, step); }, step.site.node.op);
}

}  // namespace exactq::oracle
