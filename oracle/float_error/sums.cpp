#include "oracle/filters/dense_product.hpp"
#include "oracle/float_error/operators.hpp"
#include "oracle/ops/pool.hpp"
#include "oracle/ops/reduce.hpp"
#include "oracle/ops/resample.hpp"
#include "oracle/ops/top_k.hpp"

namespace exactq::oracle {

namespace {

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
  const auto roundings = static_cast<double>(count + 2 * kSpareRoundings);
  if (in[0].empty() || in[1].empty())
    return with_relative_error(each_element(in, addend), in, in.precision.after(roundings));
  const Factor a(in[terms.left.operand]);
  const Factor b(in[terms.right.operand]);
  const auto middle = sums_of_products(terms, a.middle.data(), b.middle.data());
  const auto outer = sums_of_products(terms, a.outer.data(), b.outer.data());
  const bool are_points = a.inner == a.outer && b.inner == b.outer;
  const auto inner = are_points ? nullptr : sums_of_products(terms, a.inner.data(), b.inner.data());
  const double own_error = static_cast<double>(terms.depth() + kSpareRoundings) * 0x1p-51;
  const auto element = [&](int64_t i) {
    const double radius = (inner ? outer[i] - inner[i] : 0) + own_error * outer[i];
    const Interval sum = Interval::between(middle[i] - radius, middle[i] + radius);
    const double added = magnitude_of(addend(i));
    const double magnitude = std::fabs(alpha) * outer[i] + added;
    const double ratio =
        in.precision.of_sum(roundings, (std::fabs(alpha * middle[i]) + added) / magnitude);
    if (in.precision.widen(sum, ratio, outer[i]).is_unknown()) return Interval::unknown();
    return in.precision.widen(Interval(alpha) * sum + addend(i), ratio, magnitude);
  };
  return {each_element(in, element), count};
}

Interval no_addend(int64_t) { return Interval(0.0); }

}  // namespace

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
  const double ratio = in.precision.after_wide(4 * kSpareRoundings * lengths);
  // A runtime may multiply an infinity by weights that are zero, or that cancel at a border.
  for (Interval& y : result.ranges)
    y = std::isinf(largest) ? Interval::unknown() : in.precision.widen(y, ratio, largest);
  return result;
}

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
  if (op.kind == op::TopK::Indices) {
    Ranges indices = exactly(op, in);
    const Interval any(0, static_cast<double>(in.site.shape(0)[op.axis] - 1));
    std::ranges::replace_if(indices, &Interval::is_unknown, any);
    return {std::move(indices)};
  }
  const Ranges low = exactly(op, in, [](Interval x) { return Interval(x.low); });
  const Ranges high = exactly(op, in, [](Interval x) { return Interval(x.high); });
  return {each_element(in, [&](int64_t i) { return hull(low[i], high[i]); })};
}

}  // namespace exactq::oracle
