#include "rewriter/rewriter.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>

#include "rewriter/lowering/codes.hpp"
#include "rewriter/lowering/enclosure.hpp"
#include "rewriter/lowering/requantize.hpp"
#include "rewriter/lowering/table.hpp"

// Lowers a region from its last node, by the first way that applies to that node.
namespace exactq::rewriter {
namespace {

using MaybeSlot = std::optional<Slot>;

// Rules call each other recursively, once for each node on a path.
constexpr size_t kMostNodes = 1000;

bool has_usable_scale(const Lowering& lowering, const Node& node) {
  const bool has_scale = std::holds_alternative<op::Quantize>(node.op) ||
                         std::holds_alternative<op::Dequantize>(node.op);
  const Tensor* scale = has_scale ? lowering.known(node.inputs[1]) : nullptr;
  return scale == nullptr ||
         std::ranges::all_of(scale->reals(), [](double x) { return x != 0 && std::isfinite(x); });
}

std::optional<std::string> obstacle(const Lowering& lowering, const Node& node, bool is_last) {
  const Graph& graph = lowering.graph;
  const auto is_tiny_float = [](DataType type) { return is_float(type) && bit_width(type) <= 8; };
  const bool is_dequantize = std::holds_alternative<op::Dequantize>(node.op);
  std::vector<ValueId> tensors(node.inputs.begin(),
                               is_dequantize ? node.inputs.begin() + 1 : node.inputs.end());
  if (std::holds_alternative<op::Quantize>(node.op) && graph.values[node.inputs[0]].real)
    tensors.clear();
  if (is_last) tensors.push_back(node.output);
  for (const ValueId id : tensors) {
    if (!graph.values[id].real && is_tiny_float(graph.values[id].type)) {
      return fmt::format("{} has {} values, which only the oracle computes with", node.label,
                         name_of(graph.values[id].type));
    }
  }
  if (const auto* resample = std::get_if<op::Resample>(&node.op);
      resample != nullptr && resample->cubic) {
    return fmt::format("{} is cubic, which only the oracle computes", node.label);
  }
  if (!has_usable_scale(lowering, node)) {
    return fmt::format("{} has a scale that is zero or not finite", node.label);
  }
  return std::nullopt;
}

// A plan does not compute what leads only to an empty tensor, so it would miss an error there.
// A value that has a form has a meaning, unless an index is out of range.
const Node* hides_errors(Lowering& lowering, const Region& region) {
  const Graph& graph = lowering.graph;
  const auto is_empty = [&](ValueId id) { return element_count(lowering.shape(id)) == 0; };
  const auto is_doubtful = [&](ValueId id) {
    return graph.values[id].real && !is_empty(id) && !lowering.form(id);
  };
  const auto gathers = [&](NodeId id) {
    return std::holds_alternative<op::Gather>(graph.nodes[id].op);
  };
  for (const NodeId id : region.nodes) {
    const Node& node = graph.nodes[id];
    if (is_empty(node.output) && (std::ranges::any_of(node.inputs, is_doubtful) ||
                                  std::ranges::any_of(region.nodes, gathers))) {
      return &node;
    }
  }
  return nullptr;
}

Slot decide(Lowering& lowering, Slot enclosure, plan::Decide action, DataType type) {
  const bool to_float = is_float(type);
  return lowering.steps.add({std::move(action),
                             {enclosure},
                             lowering.steps[enclosure].shape,
                             to_float ? plan::Domain::Stored : plan::Domain::Integer,
                             to_float ? Range{} : range_of(type)});
}

plan::Decide unscaled() { return {Array(1.0), Array<int64_t>(0)}; }

MaybeSlot lower_quantize(Lowering& lowering, const Node& node, const op::Quantize& quantize) {
  const DataType type = lowering.graph.values[node.output].type;
  plan::Decide rounding{scales_of(lowering, node, quantize.granularity),
                        zero_points_of(lowering, node, quantize.granularity)};
  try {
    const auto channel = [&](double scale, int64_t zero_point) {
      return GridChannel{1 / Rational(scale), zero_point, range_of(type)};
    };
    const Grid grid = map_fields<GridChannel>(channel, rounding.scale, rounding.zero_point);
    if (const MaybeSlot codes = codes_of(lowering, node.inputs[0], grid)) return codes;
  } catch (const Outgrown&) {
    if (lowering.goal == Goal::IntegersOnly) return std::nullopt;
  }
  if (lowering.goal == Goal::IntegersOnly) return std::nullopt;
  return decide(lowering, Encloser(lowering).enclose(node.inputs[0]), std::move(rounding), type);
}

// The value as a sum of integers, if it cannot wrap in `type`.
MaybeSlot as_integers(Lowering& lowering, ValueId value, DataType type) {
  const MaybeForm& form = lowering.form(value);
  if (!form || !is_whole(form->offset) ||
      !std::ranges::all_of(form->terms, [](const Term& term) { return is_whole(term.scale); })) {
    return std::nullopt;
  }
  try {
    if (!range_of(type).contains(lowering.steps.range_of_whole(*form))) return std::nullopt;
    return lowering.steps.whole_sum(*form, lowering.shape(value));
  } catch (const Outgrown&) {
    return std::nullopt;
  }
}

// One IEEE multiplication rounds correctly, if both of its operands are exact.
MaybeSlot as_float32_product(Lowering& lowering, ValueId value) {
  const MaybeForm& form = lowering.form(value);
  if (!form || form->terms.size() != 1 || !is_everywhere(form->offset, 0)) return std::nullopt;
  const Term& term = form->terms[0];
  const auto is_float32 = [](const Rational& x) {
    return abs(x) <= format_of(DataType::Float32).max && x == static_cast<float>(x.get_d());
  };
  if (lowering.steps.range(term.slot).magnitude() > (1 << 24) ||
      lowering.steps[term.slot].shape != lowering.shape(value) ||
      !std::ranges::all_of(term.scale.values, is_float32)) {
    return std::nullopt;
  }
  const auto to_float = [](const Rational& x) { return static_cast<float>(x.get_d()); };
  return lowering.steps.add({plan::Dequantize{map_fields<float>(to_float, term.scale)},
                             {term.slot},
                             lowering.shape(value),
                             plan::Domain::Stored});
}

MaybeSlot lower_round(Lowering& lowering, const Node& node) {
  const DataType type = lowering.graph.values[node.output].type;
  const ValueId value = node.inputs[0];
  MaybeSlot slot;
  if (is_integer(type)) slot = as_integers(lowering, value, type);
  if (type == DataType::Float32) slot = as_float32_product(lowering, value);
  if (slot || lowering.goal == Goal::IntegersOnly) return slot;
  return decide(lowering, Encloser(lowering).enclose(value), unscaled(), type);
}

// Comparisons and indices: integers that follow from the order of values.
std::optional<Range> range_of_verdicts(const Lowering& lowering, const Node& node) {
  const Shape& input = lowering.shape(node.inputs[0]);
  if (const auto* binary = std::get_if<op::Binary>(&node.op)) {
    if (binary->kind >= op::Binary::Equal && binary->kind <= op::Binary::GreaterOrEqual)
      return Range{0, 1};
  } else if (const auto* top = std::get_if<op::TopK>(&node.op)) {
    if (top->kind == op::TopK::Indices) return Range{0, input[top->axis] - 1};
  } else if (const auto* pool = std::get_if<op::Pool>(&node.op)) {
    if (pool->kind >= op::Pool::MaxIndex) return Range{0, element_count(input) - 1};
  }
  return std::nullopt;
}

// The last node of a region that ends neither in a Q of a real value nor in a rounding of one.
MaybeSlot lower_operator(Lowering& lowering, const Node& node) {
  const Graph& graph = lowering.graph;
  const DataType type = graph.values[node.output].type;
  std::vector<DataType> types;
  for (const ValueId input : node.inputs) types.push_back(graph.values[input].type);
  const bool on_reals =
      std::ranges::any_of(node.inputs, [&](ValueId input) { return graph.values[input].real; });

  if (is_integer(type)) {
    if (const MaybeSlot slot = as_integers(lowering, node.output, type)) return slot;
    const Grid truth(GridChannel{1, 0, {0, 1}});
    if (const MaybeSlot slot = on_reals ? tabulate(lowering, node.output, truth) : std::nullopt)
      return slot;
  }
  if (!on_reals && plan::is_native(node.op, types, type)) {
    return Encloser(lowering).apply(node, plan::Domain::Stored);
  }
  if (lowering.goal == Goal::IntegersOnly || (!on_reals && is_integer(types[0])))
    return std::nullopt;
  if (const std::optional<Range> range = range_of_verdicts(lowering, node)) {
    return Encloser(lowering).apply(node, plan::Domain::Integer, *range);
  }
  if (is_integer(type) || std::holds_alternative<op::Quantize>(node.op) ||
      std::holds_alternative<op::Cast>(node.op)) {
    return std::nullopt;
  }
  return decide(lowering, Encloser(lowering).apply(node, plan::Domain::Enclosure), unscaled(),
                type);
}

MaybeSlot lower_last(Lowering& lowering, const Node& node) {
  const Value& output = lowering.graph.values[node.output];
  if (element_count(output.shape) == 0) {
    return lowering.steps.constant(Tensor(output.type, output.shape));
  }
  const auto* quantize = std::get_if<op::Quantize>(&node.op);
  if (quantize != nullptr && lowering.graph.values[node.inputs[0]].real) {
    return lower_quantize(lowering, node, *quantize);
  }
  if (std::holds_alternative<op::Round>(node.op)) return lower_round(lowering, node);
  return lower_operator(lowering, node);
}

// The first node that integers alone cannot carry.
const Node& first_without_form(Lowering& lowering, const Region& region) {
  const auto found = std::ranges::find_if(
      region.nodes, [&](NodeId node) { return !lowering.form(lowering.graph.nodes[node].output); });
  return lowering.graph.nodes[found == region.nodes.end() ? region.nodes.back() : *found];
}

}  // namespace

Outcome lower(const Graph& graph, const Region& region, const Tensors& tensors,
              const TableFiller& fill_table, Goal goal, const StairFinder& find_stairs) {
  if (region.nodes.size() > kMostNodes) {
    return Refusal{fmt::format("it has more than {} operators with no Q between them", kMostNodes)};
  }
  Lowering lowering(graph, region, tensors, fill_table, find_stairs, goal);
  for (const NodeId node : region.nodes) {
    if (auto reason = obstacle(lowering, graph.nodes[node], node == region.nodes.back())) {
      return Refusal{std::move(*reason)};
    }
  }
  if (const Node* node = hides_errors(lowering, region)) {
    return Refusal{
        fmt::format("{} discards all of a tensor that may have no meaning", node->label)};
  }
  if (const MaybeSlot result = lower_last(lowering, graph.producer(region.output))) {
    return std::move(lowering).finish(*result);
  }
  return Refusal{fmt::format("{} has no exact form in integers of at most 52 bits",
                             first_without_form(lowering, region).label)};
}

}  // namespace exactq::rewriter
