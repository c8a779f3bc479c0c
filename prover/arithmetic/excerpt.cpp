#include "prover/arithmetic/excerpt.hpp"

#include "oracle/oracle.hpp"

namespace exactq::prover {

Excerpt::Excerpt(const Site& site) : copy_(site) {
  for (const ValueId id : copy_.region.inputs) copy_.graph.values[id].constant = copy_.tensors[id];
}

void Excerpt::replace(ValueId real, Tensor integers, op::Affine affine) {
  const ValueId input = copy_.graph.add_value(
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
  Node last = std::move(copy_.graph.nodes.back());
  copy_.graph.nodes.pop_back();
  const Value input = copy_.graph.values[last.inputs[0]];
  const ValueId shift = copy_.graph.add_node({op::Affine{{}, Array<Rational>(amount)}, {}},
                                             {"", input.type, {}, true});
  last.inputs[0] =
      copy_.graph.add_node({op::Binary{op::Binary::Add}, {last.inputs[0], shift}}, input);
  Value output = copy_.graph.values[last.output];
  copy_.graph.add_node(std::move(last), std::move(output));
}

Tensor Excerpt::evaluate() const {
  return oracle::evaluate(copy_.graph, region_of(copy_.graph, copy_.graph.nodes.back().output), {});
}

Tensor Excerpt::evaluate_element(int64_t index) const {
  return oracle::evaluate_elements(
      copy_.graph, region_of(copy_.graph, copy_.graph.nodes.back().output), {}, {&index, 1});
}

}  // namespace exactq::prover
