#include "prover/arithmetic/excerpt.hpp"

#include "oracle/oracle.hpp"

namespace exactq::prover {

Excerpt::Excerpt(const Site& site) {
  for (const ValueId id : site.region.inputs) {
    const Value& input = site.value(id);
    ids_[id] =
        graph_.add_value({.type = input.type, .shape = input.shape, .constant = site.tensor(id)});
  }
  for (const NodeId id : site.region.nodes) {
    Node node = site.graph.nodes[id];
    for (ValueId& input : node.inputs) input = ids_.at(input);
    const ValueId output = node.output;
    const Value& made = site.value(output);
    ids_[output] = graph_.add_node(std::move(node), {"", made.type, made.shape, made.real});
  }
}

void Excerpt::replace(ValueId real, Tensor integers, op::Affine affine) {
  const ValueId input = graph_.add_value(
      {.type = integers.type(), .shape = integers.shape(), .constant = std::move(integers)});
  Node& node = producer(real);
  node.op = std::move(affine);
  node.inputs = {input};
}

void Excerpt::bypass(ValueId real) {
  Node& node = producer(real);
  node.op = op::Reshape{};
  node.inputs.resize(1);
}

void Excerpt::shift_before_last_node(const Rational& amount) {
  Node last = std::move(graph_.nodes.back());
  graph_.nodes.pop_back();
  const Value input = graph_.values[last.inputs[0]];
  const ValueId shift =
      graph_.add_node({op::Affine{{}, Array<Rational>(amount)}, {}}, {"", input.type, {}, true});
  last.inputs[0] = graph_.add_node({op::Binary{op::Binary::Add}, {last.inputs[0], shift}}, input);
  Value output = graph_.values[last.output];
  graph_.add_node(std::move(last), std::move(output));
}

Tensor Excerpt::evaluate() const {
  return oracle::evaluate(graph_, region_of(graph_, graph_.nodes.back().output), {});
}

Tensor Excerpt::evaluate_element(int64_t index) const {
  return oracle::evaluate_elements(graph_, region_of(graph_, graph_.nodes.back().output), {},
                                   {&index, 1});
}

}  // namespace exactq::prover
