#include "prover/pairing/sliced_maximum.hpp"

#include <algorithm>

#include "prover/movement.hpp"

namespace exactq::prover::pairing {
namespace {

constexpr size_t kMostTaps = 256;

const Node* producer_of(const Graph& graph, ValueId value) {
  return graph.values[value].producer == kNone ? nullptr : &graph.producer(value);
}

bool is_maximum(const Node* node) {
  return node != nullptr && node->op == Operator(op::Binary{op::Binary::Max});
}

// The Move that makes a value, if it is on stored values and keeps the rank.
const op::Move* move_of(const Graph& graph, const Node* node) {
  const auto* move = node != nullptr ? std::get_if<op::Move>(&node->op) : nullptr;
  if (move == nullptr || graph.values[node->output].real) return nullptr;
  const size_t rank = graph.values[node->inputs[0]].shape.size();
  return move->offsets.size() == rank && graph.values[node->output].shape.size() == rank ? move
                                                                                         : nullptr;
}

// Whether the node takes position start + i * step of the axis to each i, and fills outside.
bool selects(const Graph& graph, const Node* node, int axis, int64_t start, int64_t step) {
  const op::Move* move = move_of(graph, node);
  if (move == nullptr) return false;
  const Shape& from = graph.values[node->inputs[0]].shape;
  Shape to = graph.values[node->output].shape;
  const op::Move wanted = selection(from, axis, to[axis], [&](int64_t i) {
    const int64_t position = start + i * step;
    return 0 <= position && position < from[axis] ? position : op::Move::kFill;
  });
  to[axis] = from[axis];
  return *move == wanted && to == from;
}

}  // namespace

std::optional<SlicedMaximum> as_sliced_maximum(const Graph& graph, const Node& node) {
  const Shape& shape = graph.values[node.output].shape;
  if (!is_maximum(&node) || shape.size() < 3 || element_count(shape) == 0) return std::nullopt;
  std::vector<const Node*> taps;
  const Node* first = &node;
  for (; is_maximum(first) && taps.size() < kMostTaps; first = producer_of(graph, first->inputs[0]))
    taps.insert(taps.begin(), producer_of(graph, first->inputs[1]));
  taps.insert(taps.begin(), first);
  const auto is_slice = [&](const Node* tap) {
    return move_of(graph, tap) != nullptr && !has_fill(*move_of(graph, tap)) &&
           tap->inputs[0] == first->inputs[0] && graph.values[tap->output].shape == shape;
  };
  if (!std::ranges::all_of(taps, is_slice)) return std::nullopt;

  const auto& offsets = move_of(graph, taps[0])->offsets;
  const auto& next = move_of(graph, taps[1])->offsets;
  const auto axis = static_cast<int>(std::ranges::mismatch(offsets, next).in1 - offsets.begin());
  if (axis < 2 || axis == std::ssize(shape)) return std::nullopt;
  SlicedMaximum result{first->inputs[0], op::Window(shape.size() - 2)};
  const int64_t inner = split_at(graph.values[result.source].shape, axis).inner;
  op::WindowAxis& along = result.window[axis - 2] = {
      std::ssize(taps), offsets[axis].size() > 1 ? offsets[axis][1] / inner : 1,
      next[axis][0] / inner};
  for (int64_t k = 0; k < along.size; ++k) {
    if (along.stride < 1 || !selects(graph, taps[k], axis, k * along.dilation, along.stride))
      return std::nullopt;
  }

  const Node* pad = producer_of(graph, result.source);
  if (move_of(graph, pad) == nullptr || pad->inputs.size() < 2 || !has_fill(*move_of(graph, pad)))
    return result;
  const std::vector<int64_t>& table = move_of(graph, pad)->offsets[axis];
  const int64_t before = std::ranges::find(table, 0) - table.begin();
  if (!selects(graph, pad, axis, -before, 1)) return result;
  along.pad_begin = before;
  result.source = pad->inputs[0];
  result.fill = pad->inputs[1];
  return result;
}

}  // namespace exactq::prover::pairing
