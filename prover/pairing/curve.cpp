#include "prover/pairing/curve.hpp"

#include <cmath>

#include "oracle/oracle.hpp"
#include "prover/movement.hpp"

namespace exactq::prover::pairing {
namespace {

bool only_moves(const Node& node) {
  const auto* move = std::get_if<op::Move>(&node.op);
  return is_any_of<op::Reshape>(node.op) || (move != nullptr && !has_fill(*move));
}

// Whether the operator maps element by element, if this input is a list and the rest may be
// scalars.
bool maps_input(const Operator& op, size_t index) {
  if (is_any_of<op::Gather>(op)) return index == 1;
  if (const auto* quantize = std::get_if<op::Quantize>(&op))
    return index == 0 && quantize->granularity == op::Granularity();
  if (const auto* dequantize = std::get_if<op::Dequantize>(&op))
    return index == 0 && dequantize->granularity == op::Granularity();
  return is_any_of<op::Unary, op::Binary, op::Sum, op::Where>(op) ||
         (index == 0 && is_any_of<op::Clip, op::Round, op::Cast>(op));
}

// Of a part whose nodes each move elements or map them. Nothing if two elements of a leaf meet.
std::optional<Curve::Origins> origins_of(const Graph& graph, const Part& part) {
  std::map<ValueId, Curve::Origins> origins;
  for (const Link& link : part.inputs)
    origins[link.value][link.leaf] =
        simplified(link.order, element_count(graph.values[link.value].shape));
  for (const Region& region : part.regions) {
    for (const NodeId id : region.nodes) {
      const Node& node = graph.nodes[id];
      const Shape& shape = graph.values[node.output].shape;
      const auto* move = std::get_if<op::Move>(&node.op);
      for (const ValueId input : node.inputs) {
        if (origins[input].empty()) continue;
        const Shape& from = graph.values[input].shape;
        const Order step = move != nullptr ? order_of(*move)
                           : element_count(from) == element_count(shape)
                               ? Order()
                               : broadcast_order(from, shape);
        for (const auto& [leaf, before] : origins[input]) {
          const Order after = simplified(composed(before, step), element_count(shape));
          if (origins[node.output].emplace(leaf, after).first->second != after) return std::nullopt;
        }
      }
    }
  }
  return origins[part.output];
}

// Of a value that never falls, from its two ends: whether it became `after` with no wrap between.
bool keeps_span(const Tensor& before, const Tensor& after) {
  constexpr double kExact = 0x1p52;
  const auto span = [](const Tensor& ends) {
    const double low = std::trunc(ends.real_at(0));
    const double high = std::trunc(ends.real_at(1));
    return std::fabs(low) < kExact && std::fabs(high) < kExact ? high - low : NAN;
  };
  return span(before) == span(after);
}

// With a constant as the other operand.
bool rises_with_operand(op::Binary::Kind kind, bool is_first, double constant, DataType type) {
  using enum op::Binary::Kind;
  if (kind == Min || kind == Max) return true;
  if (!std::isfinite(constant)) return false;
  if (kind == Add || (kind == Sub && is_first)) return true;
  return (kind == Mul || (kind == Div && is_first)) && constant > 0 && is_float(type);
}

}  // namespace

std::optional<Curve> Curve::of(const Graph& source, const Part& part) {
  Curve curve;
  std::map<ValueId, ValueId> copies;
  for (Link link : part.inputs) {
    link.value = copies[link.value] =
        curve.graph_.add_value({.type = source.values[link.value].type, .shape = {1}});
    curve.graph_.inputs.push_back(link.value);
    curve.inputs_.push_back(link);
  }
  for (const Region& region : part.regions) {
    for (const NodeId id : region.nodes) {
      const Node& node = source.nodes[id];
      if (!copies.contains(node.output) && !curve.copy(source, node, copies)) return std::nullopt;
    }
  }
  if (!copies.contains(part.output) || !curve.varies(copies[part.output])) return std::nullopt;
  std::optional<Origins> origins = origins_of(source, part);
  if (!origins) return std::nullopt;
  curve.origins_ = *std::move(origins);
  curve.graph_.outputs = {copies[part.output]};
  return curve;
}

bool Curve::copy(const Graph& source, const Node& node, std::map<ValueId, ValueId>& copies) {
  const Value& result = source.values[node.output];
  Value output{.type = result.type, .real = result.real};
  Node copied{.op = node.op, .label = node.label};
  for (const ValueId id : node.inputs) {
    const Tensor& constant = source.values[id].constant;
    const bool is_table = is_any_of<op::Gather>(node.op) && copied.inputs.empty();
    if (is_table ? !constant || constant.shape().size() != 1 : constant && constant.size() != 1)
      return false;
    const Shape shape = is_table ? constant.shape() : Shape();
    copied.inputs.push_back(constant ? graph_.add_value({.type = constant.type(),
                                                         .shape = shape,
                                                         .constant = constant.reshaped(shape)})
                                     : copies.at(id));
    if (!varies(copied.inputs.back())) continue;
    const size_t index = copied.inputs.size() - 1;
    if (only_moves(node) ? index != 0 : !maps_input(node.op, index)) return false;
    output.shape = {1};
  }
  if (only_moves(node)) {
    copies[node.output] = copied.inputs[0];
    return graph_.values[copied.inputs[0]].real == result.real;
  }
  if (output.shape.empty() && !maps_input(node.op, 0)) return false;
  copies[node.output] = graph_.add_node(std::move(copied), std::move(output));
  return true;
}

bool Curve::varies(ValueId value) const {
  return !graph_.values[value].constant && !graph_.values[value].shape.empty();
}

Tensors Curve::run(const Points& points) const {
  const Shape shape{std::ssize(points.begin()->second)};
  Graph graph = graph_;
  for (ValueId id = 0; id < std::ssize(graph.values); ++id) {
    if (varies(id)) graph.values[id].shape = shape;
  }
  std::vector<Tensor> inputs;
  for (const Link& link : inputs_) {
    std::vector<double> values = points.at(link.leaf);
    for (double& value : values) value += static_cast<double>(link.offset);
    inputs.push_back(Tensor::of_reals(graph.values[link.value].type, shape, values));
  }
  Tensors tensors = initial_tensors(graph, inputs);
  for (const Region& region : regions_of(graph))
    tensors[region.output] = oracle::evaluate(graph, region, tensors);
  return tensors;
}

Tensor Curve::at(const Points& points) const { return run(points)[graph_.outputs[0]]; }

bool Curve::rises_with(Slot leaf) const {
  const Tensors ends = run({{leaf, {-HUGE_VAL, HUGE_VAL}}});
  return std::ranges::all_of(graph_.nodes, [&](const Node& node) { return rises(node, ends); });
}

bool Curve::rises(const Node& node, const Tensors& ends) const {
  const DataType type = graph_.values[node.output].type;
  const auto is_constant = [&](ValueId id) { return bool{graph_.values[id].constant}; };
  if (std::ranges::count_if(node.inputs, is_constant) + 1 != std::ssize(node.inputs) ||
      type == DataType::Bool || (is_float(type) && bit_width(type) <= 8))
    return false;
  const size_t index = is_constant(node.inputs[0]) ? 1 : 0;
  const auto constant = [&] { return ends[node.inputs[1 - index]].real_at(0); };
  const auto never_wraps = [&] {
    return is_float(type) ||
           (ends[node.inputs[index]] && keeps_span(ends[node.inputs[index]], ends[node.output]));
  };
  if (const auto* binary = std::get_if<op::Binary>(&node.op)) {
    return rises_with_operand(binary->kind, index == 0, constant(), type) &&
           (binary->kind == op::Binary::Min || binary->kind == op::Binary::Max || never_wraps());
  }
  if (const auto* unary = std::get_if<op::Unary>(&node.op)) {
    using enum op::Unary::Kind;
    return unary->kind == Relu || unary->kind == Floor || unary->kind == Ceil ||
           unary->kind == RoundEven;
  }
  if (is_any_of<op::Quantize, op::Dequantize>(node.op)) return constant() > 0;
  return is_any_of<op::Clip>(node.op) || (is_any_of<op::Round, op::Cast>(node.op) && never_wraps());
}

}  // namespace exactq::prover::pairing
