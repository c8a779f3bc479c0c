#include "engine/movement.hpp"

namespace exactq::engine {
namespace {

// A Move that takes the row-major elements first + i * steps[0] + j * steps[1] + ...
struct Lattice {
  int64_t first = 0;
  Dims shape;
  Dims steps;
};

std::optional<Lattice> lattice_of(const op::Move& move) {
  Lattice lattice;
  for (const std::vector<int64_t>& offsets : move.offsets) {
    if (offsets.front() == op::Move::kFill) return std::nullopt;
    lattice.first += offsets.front();
    if (offsets.size() == 1) continue;
    const int64_t step = offsets[1] - offsets[0];
    const auto is_uneven = [&](int64_t a, int64_t b) { return b - a != step; };
    if (step < 0 || std::ranges::adjacent_find(offsets, is_uneven) != offsets.end() ||
        lattice.shape.rank() == kMaxRank) {
      return std::nullopt;
    }
    lattice.shape.push_back(std::ssize(offsets));
    lattice.steps.push_back(step);
  }
  return lattice;
}

// Row-major indices map linearly to memory as long as no coordinate carries into the next.
std::optional<View> lay_over(const Lattice& lattice, const View& input) {
  Dims last = coordinates_at(lattice.first, input.shape);
  View result = input;
  result.data = input.at(dot(last, input.strides));
  result.shape = lattice.shape;
  result.strides = lattice.steps;
  for (int i = 0; i < lattice.shape.rank(); ++i) {
    const Dims step = coordinates_at(lattice.steps[i], input.shape);
    result.strides[i] = dot(step, input.strides);
    for (int axis = 0; axis < input.rank(); ++axis) {
      last[axis] += step[axis] * (lattice.shape[i] - 1);
      if (last[axis] >= input.shape[axis]) return std::nullopt;
    }
  }
  return result;
}

}  // namespace

std::optional<View> move_evenly(Workspace& workspace, const op::Move& move, const View& input,
                                const Dims& shape) {
  const std::optional<Lattice> lattice = lattice_of(move);
  if (!lattice) return std::nullopt;
  std::optional<View> moved = lay_over(*lattice, input);
  if (!moved) moved = lay_over(*lattice, workspace.reshape(input, {input.size()}));
  return workspace.reshape(moved.value(), shape);
}

View concatenate(Workspace& workspace, const plan::Step& step, int axis,
                 std::span<const View> parts) {
  const View& largest = *std::ranges::max_element(parts, {}, &View::size);
  const bool are_alike = std::ranges::all_of(parts, [&](const View& part) {
    return part.size() == 0 || part.encoding.has_same_bits(largest.encoding);
  });
  const Encoding encoding = are_alike                             ? largest.encoding
                            : step.domain == plan::Domain::Stored ? Encoding{step.type, 0}
                                                                  : encoding_for(step.range);
  View result = workspace.allocate(encoding, step.shape, largest.order());
  int64_t first = 0;
  for (const View& part : parts) {
    if (part.size() != 0) workspace.copy(part, result.slice(axis, first, part.shape[axis]));
    first += part.shape[axis];
  }
  return result;
}

}  // namespace exactq::engine
