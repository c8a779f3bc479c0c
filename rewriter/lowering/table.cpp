#include "rewriter/lowering/table.hpp"

#include <algorithm>

#include "rewriter/plan/tabulation.hpp"

namespace exactq::rewriter {
namespace {

constexpr size_t kMostOperands = 2;
constexpr int64_t kAlwaysWorthFilling = 512;
constexpr int64_t kMostEntriesForSpeed = int64_t{1} << 18;
constexpr int64_t kMostEntries = int64_t{1} << 22;

// Fills in the leaves, and returns the slots that they depend on.
std::optional<std::vector<Slot>> describe_leaves(Lowering& lowering, const plan::Stretch& stretch,
                                                 plan::Tabulation& tabulation) {
  std::vector<Slot> operands;
  std::map<ValueId, Form> forms;
  for (const ValueId leaf : stretch.leaves) {
    if (const Tensor* tensor = lowering.known(leaf)) {
      tabulation.constants[leaf] = *tensor;
      continue;
    }
    MaybeForm form = lowering.graph.values[leaf].real ? lowering.folded_form(leaf) : std::nullopt;
    if (!form) return std::nullopt;
    for (const Term& term : form->terms) {
      if (std::ranges::count(operands, term.slot) == 0) operands.push_back(term.slot);
    }
    forms[leaf] = std::move(*form);
  }
  if (operands.empty() || operands.size() > kMostOperands) return std::nullopt;

  Form blank;
  for (const Slot slot : operands) {
    blank.terms.push_back({Field(), slot});
    tabulation.operands.push_back(lowering.steps.range(slot));
  }
  for (const auto& [leaf, form] : forms) tabulation.sums[leaf] = (blank + form).coefficients();
  return operands;
}

// An engine rounds such a line more quickly than it looks up a table for each channel.
bool is_batch_normalization(const Graph& graph, const plan::Stretch& stretch) {
  const auto op_at = [&](size_t i) -> const Operator& { return graph.nodes[stretch.nodes[i]].op; };
  return std::holds_alternative<op::BatchNormalize>(op_at(0)) &&
         (stretch.nodes.size() == 1 ||
          (stretch.nodes.size() == 2 && op_at(1) == Operator(op::Unary{op::Unary::Relu})));
}

bool is_worth_filling(const Lowering& lowering, const plan::Stretch& stretch,
                      const plan::Tabulation& tabulation, const Shape& shape) {
  auto entries = static_cast<double>(element_count(tabulation.channel_shape(shape.size())));
  for (const Range range : tabulation.operands) {
    entries *= static_cast<double>(range.high - range.low + 1);
  }
  // A wide operand has far fewer steps than values.
  const Range first = tabulation.operands[0];
  if (lowering.goal == Goal::IntegersOnly && lowering.find_stairs &&
      tabulation.operands.size() == 1 && entries > kMostEntriesForSpeed &&
      first.high - first.low > kAlwaysWorthFilling) {
    return false;
  }
  const int64_t budget =
      lowering.goal == Goal::IntegersOnly ? kMostEntries
      : is_batch_normalization(lowering.graph, stretch)
          ? kAlwaysWorthFilling
          : std::clamp(element_count(shape), kAlwaysWorthFilling, kMostEntriesForSpeed);
  return entries <= static_cast<double>(budget);
}

}  // namespace

std::optional<Slot> tabulate(Lowering& lowering, ValueId value, const Grid& grid) {
  if (!is_elementwise(lowering.graph.producer(value).op)) return std::nullopt;
  const plan::Stretch stretch = plan::elementwise_stretch(lowering.graph, value);
  plan::Tabulation tabulation;
  const auto operands = describe_leaves(lowering, stretch, tabulation);
  tabulation.factor = map_arrays<Rational>([](const GridChannel& to) { return to.factor; }, grid);
  if (!operands || !is_worth_filling(lowering, stretch, tabulation, lowering.shape(value))) {
    return std::nullopt;
  }

  const TableEntries rounded =
      lowering.fill_table(plan::tabulation_graph(lowering.graph, stretch, tabulation));
  Shape shape = rounded.values.shape();
  std::vector<int64_t> codes = rounded.values.integers();
  for (int64_t i = 0; i < std::ssize(codes); ++i) {
    const GridChannel& channel = grid.at(i, shape);
    codes[i] = std::clamp(codes[i] + channel.zero_point, channel.clamp.low, channel.clamp.high);
  }
  if (element_count(std::span(shape).subspan(operands->size())) == 1)
    shape.resize(operands->size());
  const Range range = range_of_codes(grid);
  plan::Table table{Tensor::of_integers(plan::narrowest_type(range), shape, codes)};
  if (!rounded.meaningless.empty()) table.meaningless = Tensor::zeros(DataType::Bool, shape);
  for (const int64_t entry : rounded.meaningless) table.meaningless.set_integer(entry, 1);
  return lowering.steps.add({.action = std::move(table),
                             .operands = *operands,
                             .shape = lowering.shape(value),
                             .range = range});
}

std::optional<Slot> as_staircase(Lowering& lowering, ValueId value, const Grid& grid) {
  if (!lowering.find_stairs || !is_elementwise(lowering.graph.producer(value).op))
    return std::nullopt;
  const plan::Stretch stretch = plan::elementwise_stretch(lowering.graph, value);
  plan::Tabulation tabulation;
  const auto operands = describe_leaves(lowering, stretch, tabulation);
  if (!operands || operands->size() != 1) return std::nullopt;
  tabulation.factor = map_arrays<Rational>([](const GridChannel& to) { return to.factor; }, grid);
  const Range range = std::exchange(tabulation.operands[0], {});

  const auto centered = [](const GridChannel& to) { return to.clamp + exactly(-to.zero_point); };
  Array<Stairs> channels =
      lowering.find_stairs(plan::tabulation_graph(lowering.graph, stretch, tabulation), range,
                           map_arrays<Range>(centered, grid));
  channels.shape.erase(channels.shape.begin());  // The operand's axis.
  for (int64_t i = 0; i < std::ssize(channels.values); ++i) {
    for (Stair& stair : channels.values[i]) stair.value += grid.at(i, channels.shape).zero_point;
  }
  return lowering.steps.add({.action = plan::Staircase{std::move(channels)},
                             .operands = *operands,
                             .shape = lowering.shape(value),
                             .range = range_of_codes(grid)});
}

}  // namespace exactq::rewriter
