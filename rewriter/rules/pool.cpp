#include <algorithm>

#include "rewriter/lowering/factoring.hpp"
#include "rewriter/rules/reduction.hpp"
#include "rewriter/rules/rules.hpp"

namespace exactq::rewriter {
namespace {

// For each output position on one spatial axis, the taps that lie in the input, or in its pads too.
std::vector<Rational> taps_along(const op::WindowAxis& window, int64_t input, int64_t output,
                                 bool with_pads) {
  const int64_t first = with_pads ? -window.pad_begin : 0;
  const int64_t end = with_pads ? input + window.pad_end : input;
  const auto taps_before = [&](int64_t distance) {
    return std::clamp<int64_t>((distance + window.dilation - 1) / window.dilation, 0, window.size);
  };
  std::vector<Rational> counts;
  for (int64_t position = 0; position < output; ++position) {
    const int64_t start = position * window.stride - window.pad_begin;
    counts.emplace_back(taps_before(end - start) - taps_before(first - start));
  }
  return counts;
}

Field tap_counts(const op::Pool& pool, const Site& site, bool with_pads) {
  Field counts(1);
  for (int axis = 2; axis < std::ssize(site.shape()); ++axis) {
    counts = counts * field_along(taps_along(pool.window[axis - 2], site.input_shape(0)[axis],
                                             site.shape()[axis], with_pads),
                                  axis, site.shape().size());
  }
  return counts;
}

MaybeForm average(const op::Pool& pool, const Site& site, const std::vector<int>& axes) {
  const Field inside = tap_counts(pool, site, false);
  const Field divisor = pool.kind == op::Pool::Sum       ? Field(1)
                        : pool.kind == op::Pool::Average ? inside
                                                         : tap_counts(pool, site, true);
  if (std::ranges::count(divisor.values, 0) != 0) return std::nullopt;
  int64_t depth = 1;
  for (const op::WindowAxis& window : pool.window) depth *= window.size;
  return summed(site, op::Pool{op::Pool::Sum, pool.window}, axes, depth, inside) *
         reciprocal(divisor);
}

}  // namespace

bool has_full_windows(const op::Pool& pool, const Shape& input, const Shape& output) {
  for (size_t axis = 2; axis < input.size(); ++axis) {
    const auto counts = taps_along(pool.window[axis - 2], input[axis], output[axis], false);
    if (std::ranges::count(counts, 0) != 0) return false;
  }
  return true;
}

MaybeForm rule(const op::Pool& pool, const Site& site) {
  if (!site.form(0)) return std::nullopt;
  const Shape& input = site.input_shape(0);
  const std::vector<int> axes = axis_range(2, input.size());
  if (pool.kind != op::Pool::Max && pool.kind < op::Pool::MaxIndex)
    return average(pool, site, axes);
  if (!has_full_windows(pool, input, site.shape())) return std::nullopt;
  return pool.kind == op::Pool::Max ? picked(site, axes)
                                    : located(site, axes, element_count(input));
}

}  // namespace exactq::rewriter
