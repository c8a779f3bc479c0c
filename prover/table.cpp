#include "prover/table.hpp"

#include <algorithm>

#include "oracle/oracle.hpp"
#include "oracle/stairs.hpp"
#include "rewriter/plan/tabulation.hpp"

namespace exactq::prover {
namespace {

constexpr size_t kMostSuspects = 16;

plan::Tabulation describe(Derivation& derivation, const plan::Step& step,
                          const plan::Stretch& stretch, const Grid& grid) {
  plan::Tabulation tabulation;
  for (const Slot operand : step.operands)
    tabulation.operands.push_back(derivation.step(operand).range);
  for (const ValueId leaf : stretch.leaves) {
    if (derivation.graph.values[leaf].real) {
      tabulation.sums[leaf] = derivation.in_terms_of(derivation.sum(leaf), step.operands);
    } else {
      tabulation.constants[leaf] = derivation.required(leaf);
    }
  }
  tabulation.factor =
      map_arrays<Rational>([](const GridPoint& point) { return point.factor; }, grid);
  return tabulation;
}

// The entries' shape, with as many channel axes as the step has axes.
Shape full_shape(const plan::Step& step, const plan::Tabulation& tabulation) {
  const Shape& entries = std::get<plan::Table>(step.action).entries.shape();
  const size_t count = tabulation.operands.size();
  require(entries.size() >= count, "a table lacks an axis");
  Shape shape = with_rank(Shape(entries.begin() + std::ssize(tabulation.operands), entries.end()),
                          step.shape.size());
  require(fits(shape, step.shape), "a table's channels do not fit its tensor");
  for (size_t i = count; i-- > 0;) {
    require(entries[i] == tabulation.operands[i].high - tabulation.operands[i].low + 1,
            "a table does not span its operand");
    shape.insert(shape.begin(), entries[i]);
  }
  return shape;
}

Suspect suspect_at(int64_t index, const Shape& shape, Slot slot, const plan::Step& step,
                   const std::vector<Range>& operands) {
  const Shape coordinates = coordinates_of(index, shape);
  Suspect suspect{slot, 0, {}};
  for (size_t i = 0; i < operands.size(); ++i)
    suspect.operands.push_back(operands[i].low + coordinates[i]);
  for (size_t axis = 0; axis < step.shape.size(); ++axis) {
    suspect.element = suspect.element * step.shape[axis] + coordinates[operands.size() + axis];
  }
  return suspect;
}

// Both are constant between their starts, so they differ most at one of those.
int64_t widest_gap(const Stairs& right, int64_t zero_point, const Stairs& planned) {
  const auto at = [](const Stairs& stairs, int64_t operand) {
    return std::prev(std::ranges::upper_bound(stairs, operand, {}, &Stair::start))->value;
  };
  int64_t gap = 0;
  for (const Stairs* stairs : {&right, &planned}) {
    for (const Stair& stair : *stairs) {
      gap = std::max(gap, std::abs(at(right, stair.start) + zero_point - at(planned, stair.start)));
    }
  }
  return gap;
}

}  // namespace

Distance compare_staircase(Derivation& derivation, Slot slot, ValueId value, const Grid& grid) {
  const plan::Step& step = derivation.step(slot);
  require(is_elementwise(derivation.graph.producer(value).op),
          "a staircase stands for no elementwise operator");
  const plan::Stretch stretch = plan::elementwise_stretch(derivation.graph, value);
  plan::Tabulation tabulation = describe(derivation, step, stretch, grid);
  const Range range = std::exchange(tabulation.operands[0], {});
  const auto centered = [](const GridPoint& point) {
    return Range{point.clamp.low - point.zero_point, point.clamp.high - point.zero_point};
  };
  const Array<Stairs> right =
      oracle::stairs_of(plan::tabulation_graph(derivation.graph, stretch, tabulation), range,
                        map_arrays<Range>(centered, grid));
  const auto gap = [](const Stairs& exact, const GridPoint& point, const Stairs& planned) {
    return widest_gap(exact, point.zero_point, planned);
  };
  const auto& planned = std::get<plan::Staircase>(step.action).channels;
  return {std::ranges::max(map_arrays<int64_t>(gap, right, grid, planned).values)};
}

Distance compare_table(Derivation& derivation, Slot slot, ValueId value, const Grid& grid,
                       int64_t allowed) {
  const plan::Step& step = derivation.step(slot);
  require(is_elementwise(derivation.graph.producer(value).op),
          "a table stands for no elementwise operator");
  const plan::Stretch stretch = plan::elementwise_stretch(derivation.graph, value);
  const plan::Tabulation tabulation = describe(derivation, step, stretch, grid);
  const Shape planned_shape = full_shape(step, tabulation);
  const Array<int64_t> planned(planned_shape,
                               std::get<plan::Table>(step.action).entries.integers());

  const Graph table = plan::tabulation_graph(derivation.graph, stretch, tabulation);
  const oracle::PartialResult exact =
      oracle::evaluate_where_defined(table, region_of(table, table.outputs[0]), {});
  const Array<int64_t> rounded(exact.values.shape(), exact.values.integers());
  std::vector<bool> meaningless(rounded.values.size());
  for (const int64_t index : exact.meaningless) meaningless[index] = true;

  const Shape shape = broadcast(rounded.shape, planned_shape).value();
  const bool same_shapes = rounded.shape == planned_shape;
  Distance distance;
  for (int64_t i = 0, count = element_count(shape); i < count; ++i) {
    const int64_t entry = same_shapes ? i : broadcast_index(i, rounded.shape, shape);
    if (meaningless[entry]) continue;
    const GridPoint& point = grid.at(i, shape);
    const int64_t right =
        std::clamp(rounded.values[entry] + point.zero_point, point.clamp.low, point.clamp.high);
    const int64_t gap = std::abs(right - (same_shapes ? planned.values[i] : planned.at(i, shape)));
    distance.bound = std::max(distance.bound, gap);
    if (gap > allowed && distance.suspects.size() < kMostSuspects) {
      distance.suspects.push_back(suspect_at(i, shape, slot, step, tabulation.operands));
    }
  }
  return distance;
}

}  // namespace exactq::prover
