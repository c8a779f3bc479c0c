#include "rewriter/lowering/lowering.hpp"

#include <algorithm>
#include <cmath>

#include "rewriter/rules/rules.hpp"

namespace exactq::rewriter {
namespace {

// A float constant larger than this is cheaper to read as a tensor than to hold as rationals.
constexpr int64_t kMostFloatsInAField = 4096;

// The inputs of a node on real values that go into its coefficients.
std::span<const ValueId> parameter_inputs(const Node& node) {
  const bool has_parameters = std::holds_alternative<op::Quantize>(node.op) ||
                              std::holds_alternative<op::Dequantize>(node.op) ||
                              std::holds_alternative<op::Clip>(node.op) ||
                              std::holds_alternative<op::Move>(node.op);
  return has_parameters ? std::span(node.inputs).subspan(1) : std::span<const ValueId>();
}

}  // namespace

std::vector<ValueId> parameters_of(const Graph& graph, const Region& region) {
  std::vector<ValueId> parameters;
  if (region.nodes.size() == 1) return parameters;
  for (const NodeId node : region.nodes) {
    for (const ValueId input : parameter_inputs(graph.nodes[node])) {
      const Value& value = graph.values[input];
      if (!value.real && !value.constant && std::ranges::count(parameters, input) == 0) {
        parameters.push_back(input);
      }
    }
  }
  return parameters;
}

Lowering::Lowering(const Graph& source, const Region& region, const Tensors& tensors,
                   const TableFiller& filler, const StairFinder& finder, Goal aim)
    : graph(source),
      fill_table(filler),
      find_stairs(finder),
      goal(aim),
      steps(source),
      tensors_(tensors),
      output_(region.output),
      parameters_(parameters_of(source, region)) {}

const Tensor* Lowering::known(ValueId value) const {
  if (graph.values[value].constant) return &graph.values[value].constant;
  return std::ranges::count(parameters_, value) != 0 ? &tensors_.at(value) : nullptr;
}

const MaybeForm& Lowering::form(ValueId value) {
  if (const auto found = forms_.find(value); found != forms_.end()) return found->second;
  MaybeForm result;
  const NodeId producer = graph.values[value].producer;
  const bool is_inside = graph.values[value].real || value == output_;
  try {
    if (element_count(shape(value)) == 0) {
      // Enclosures handle what follows from an empty tensor.
    } else if (is_inside) {
      const Site site{*this, producer, graph.nodes[producer], steps};
      result = std::visit([&](const auto& op) { return rule(op, site); }, site.node.op);
    } else {
      result = form_of_input(value);
    }
  } catch (const Outgrown&) {
    result.reset();
  }
  if (is_inside && !result) steps.drop_hints(producer);
  return forms_.emplace(value, std::move(result)).first->second;
}

MaybeForm Lowering::form_of_input(ValueId value) {
  const DataType type = graph.values[value].type;
  if (plan::domain_of(type) == plan::Domain::Integer) return Form::of(steps.read(value));
  const Tensor* tensor = known(value);
  if (tensor == nullptr || type == DataType::UInt64) return std::nullopt;
  if (goal == Goal::Speed && !is_list(tensor->shape()) && tensor->size() > kMostFloatsInAField) {
    return std::nullopt;
  }
  if (!std::ranges::all_of(tensor->reals(), [](double x) { return std::isfinite(x); })) {
    return std::nullopt;
  }
  return Form::constant(field_of(*tensor));
}

MaybeForm Lowering::folded_form(ValueId value) {
  const MaybeForm& whole = form(value);
  if (!whole || !is_list(shape(value))) return whole;
  try {
    Field sum = whole->offset;
    for (const Term& term : whole->terms) {
      const std::optional<Field> values = steps.known_values(term.slot);
      if (!values) return whole;
      sum = sum + term.scale * *values;
    }
    return Form::constant(std::move(sum));
  } catch (const Outgrown&) {
    return whole;
  }
}

std::optional<Field> Lowering::field(ValueId value) {
  MaybeForm folded = folded_form(value);
  if (!folded || !folded->is_constant()) return std::nullopt;
  return std::move(folded->offset);
}

plan::Plan Lowering::finish(Slot result) && {
  plan::Plan plan = std::move(steps).finish(result, graph.values[output_].type);
  plan.parameters = std::move(parameters_);
  return plan;
}

}  // namespace exactq::rewriter
