#include "engine/max_pool.hpp"

#include "engine/parallel.hpp"

namespace exactq::engine {
namespace {

constexpr double kMostTaps = 1 << 16;

std::optional<op::Window> window_of_maximum(const Operator& op, const Shape& input) {
  if (const auto* pool = std::get_if<op::Pool>(&op); pool && pool->kind == op::Pool::Max) {
    return pool->window;
  }
  const auto* reduce = std::get_if<op::Reduce>(&op);
  return reduce && reduce->kind == op::Reduce::Max ? window_of(*reduce, input) : std::nullopt;
}

}  // namespace

std::unique_ptr<MaxPool> MaxPool::of(const plan::Plan& plan, const plan::Step& step) {
  const auto* apply = std::get_if<plan::Apply>(&step.action);
  if (apply == nullptr || step.domain != plan::Domain::Integer || step.operands.size() != 1) {
    return nullptr;
  }
  const plan::Step& input = plan.steps[step.operands.front()];
  const std::optional<op::Window> window = window_of_maximum(apply->op, input.shape);
  if (!window || tap_count(*window) > kMostTaps || element_count(input.shape) == 0 ||
      encoding_for(input.range).type != DataType::UInt8) {
    return nullptr;
  }
  WindowWalk walk(*window, false, input.shape, step.shape);
  if (!walk.is_compact()) return nullptr;
  return std::make_unique<MaxPool>(std::move(walk), step.shape, input.range);
}

MaxPool::MaxPool(WindowWalk walk, const Dims& shape, Range input_range)
    : walk_(std::move(walk)),
      shape_(shape),
      input_range_(input_range),
      sweep_(walk_.sweeps().front()) {
  for (const Sweep::Tap& tap : sweep_.taps) taps_.push_back(tap.offset);
}

View MaxPool::run(Workspace& workspace, const View& input) const {
  // Padding is the smallest code, which never wins.
  const View source = walk_.source(
      workspace, input.holds_bytes() ? input : workspace.as_bytes(input, input_range_), 0);
  View result = workspace.allocate(source.encoding, shape_, channels_last(shape_.rank()));
  const int threads = threads_for(0.005 * static_cast<double>(result.size() * std::ssize(taps_)));
  parallel_for(sweep_.shape.product(), threads, [&](int64_t begin, int64_t end) {
    SweepRows rows(sweep_);
    for (int64_t row = begin; row < end; row += kernels::kMaxRows) {
      rows.move_to(row, std::min(kernels::kMaxRows, end - row));
      workspace.kernels().maximum(rows.windows(source.bytes(), taps_), shape_[1],
                                  {result.at(rows.result_origin()), rows.result()});
    }
  });
  return result;
}

}  // namespace exactq::engine
