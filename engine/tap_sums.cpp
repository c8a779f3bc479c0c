#include "engine/tap_sums.hpp"

#include "engine/general/steps.hpp"
#include "engine/parallel.hpp"

namespace exactq::engine {

std::unique_ptr<TapSums> TapSums::of(const plan::Plan& plan, const plan::Step& step) {
  const auto* affine = applied<op::Affine>(step);
  const Range int32 = range_of(DataType::Int32);
  if (affine == nullptr || step.operands.size() < 2 || !affine->offset.is_scalar() ||
      affine->offset.values[0] != 0 || !int32.contains(step.range) ||
      element_count(step.shape) == 0) {
    return nullptr;
  }
  std::unique_ptr<TapSums> taps;
  for (size_t i = 0; i < step.operands.size(); ++i) {
    const plan::Step& term = plan.steps[step.operands[i]];
    const auto* move = applied<op::Move>(term);
    if (move == nullptr || term.operands.size() != 1 || term.shape != step.shape) return nullptr;
    if (i == 0) {
      taps = std::make_unique<TapSums>();
      taps->source_ = term.operands[0];
      taps->shape_ = step.shape;
    }
    const plan::Step& source = plan.steps[taps->source_];
    if (term.operands[0] != taps->source_ || !int32.contains(source.range) ||
        !taps->include(*move, source.shape, affine->scales[i])) {
      return nullptr;
    }
  }
  return taps;
}

bool TapSums::include(const op::Move& move, const Shape& from, const Array<Rational>& weights) {
  const int rank = shape_.rank();
  if (std::ssize(move.offsets) != rank || std::ssize(from) != rank ||
      element_count(from) > INT32_MAX)
    return false;
  const Shape strides = row_major_strides(from);
  for (int axis = 0; axis < rank; ++axis) {
    const std::vector<int64_t>& offsets = move.offsets[axis];
    if (std::ssize(offsets) != shape_[axis]) return false;
    int64_t next = 0;
    const auto is_next = [&](int64_t offset) { return offset == next++ * strides[axis]; };
    if (shape_[axis] == from[axis] && std::ranges::all_of(offsets, is_next)) continue;
    if (axis_ >= 0 && axis_ != axis) return false;
    axis_ = axis;
  }
  if (axis_ < 0) return false;
  const auto count = std::ssize(weights.values);
  if (count != 1 && (count != shape_[axis_] || with_rank(weights.shape, rank)[axis_] != count))
    return false;
  for (int64_t i = 0; i < shape_[axis_]; ++i) {
    const int64_t offset = move.offsets[axis_][i];
    const BigInt& weight = weights.values[i % count].get_num();
    if (offset < 0 || offset % strides[axis_] != 0 || offset / strides[axis_] >= from[axis_] ||
        !weight.fits_sint_p())
      return false;
    positions_.push_back(static_cast<int32_t>(offset / strides[axis_]));
    weights_.push_back(static_cast<int32_t>(weight.get_si()));
  }
  return true;
}

// The result keeps the source's order.
View TapSums::run(Workspace& workspace, const View& source) const {
  constexpr Encoding kInt32{DataType::Int32, 0};
  const Order order = source.order();
  const View values = workspace.dense(source, kInt32, order);
  View result = workspace.allocate(kInt32, shape_, order);
  const int64_t outputs = shape_[axis_];
  const int64_t inner = result.strides[axis_];
  const int64_t taps = std::ssize(positions_) / outputs;
  const int threads = threads_for(0.1 * static_cast<double>(result.size() * taps));
  parallel_for(result.size() / outputs / inner, threads, [&](int64_t begin, int64_t end) {
    const int64_t length = source.shape[axis_];
    workspace.kernels().sum_taps(
        {.values = reinterpret_cast<const int32_t*>(values.at(begin * length * inner)),
         .outer = end - begin,
         .length = length,
         .inner = inner,
         .taps = taps,
         .outputs = outputs,
         .positions = positions_.data(),
         .weights = weights_.data(),
         .sums = reinterpret_cast<int32_t*>(result.at(begin * outputs * inner))});
  });
  return result;
}

}  // namespace exactq::engine
