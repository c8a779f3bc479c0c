#include <algorithm>

#include "prover/bounds/bounds.hpp"
#include "prover/movement.hpp"

namespace exactq::prover {
namespace {

// A value for each output position on the axis.
Exacts listed(const op::Resample::Axis& along, size_t rank, auto value_of) {
  Exacts list(Shape(rank, 1), {});
  list.shape[along.axis] = std::ssize(along.taps);
  for (const std::vector<op::Resample::Tap>& taps : along.taps)
    list.values.emplace_back(value_of(taps));
  return list;
}

}  // namespace

Sum derive(const op::Resample& resample, const Site& site) {
  Shape shape = site.input_shape(0);
  Sum sum = site.operand(site.sum(0), shape);
  Exacts covered(1);
  for (const op::Resample::Axis& along : resample.axes) {
    const Shape from = shape;
    shape[along.axis] = std::ssize(along.taps);
    Sum next;
    const auto count = [](const std::vector<op::Resample::Tap>& taps) { return taps.size(); };
    for (size_t n = 0; n < std::ranges::max_element(along.taps, {}, count)->size(); ++n) {
      const op::Move move = selection(from, along.axis, shape[along.axis], [&](int64_t position) {
        return n < along.taps[position].size() ? along.taps[position][n].source : 0;
      });
      const Exacts weights = listed(along, shape.size(), [&](const auto& taps) {
        return n < taps.size() ? taps[n].weight : Rational(0);
      });
      next = next + moved(site, sum, move, from, shape) * weights;
    }
    sum = site.operand(next, shape);
    const Exacts has_taps =
        listed(along, shape.size(), [](const auto& taps) { return taps.empty() ? 0 : 1; });
    if (!is_all(has_taps, 1)) covered = covered * has_taps;
  }
  if (site.input_count() == 1) return sum;
  return sum + site.sum(1) - site.sum(1) * covered;
}

}  // namespace exactq::prover
