#include "prover/audit/judgement.hpp"

#include "graph/ulp.hpp"
#include "oracle/oracle.hpp"

namespace exactq::prover {

void fill(Tensor& codes, int64_t code) {
  with_storage_type(codes.type(), [&]<class T>(T) {
    std::ranges::fill(codes.elements<T>(), static_cast<T>(code));
  });
}

Tensor ones_like(const Value& scale) {
  return Tensor::of_reals(scale.type, scale.shape, std::vector(element_count(scale.shape), 1.0));
}

Tensors blank_inputs(const Site& site) {
  Tensors tensors(site.region.inputs.back() + 1);
  for (const ValueId id : site.region.inputs) {
    const Value& value = site.value(id);
    const Tensor given = site.tensor(id);
    tensors[id] = value.constant ? value.constant
                  : given        ? given.clone()
                                 : Tensor::zeros(value.type, value.shape);
  }
  for (const NodeId id : site.region.nodes) {
    const Node& node = site.graph.nodes[id];
    if (is_any_of<op::Quantize, op::Dequantize>(node.op) && !site.tensor(node.inputs[1]))
      tensors[node.inputs[1]] = ones_like(site.value(node.inputs[1]));
    if (!is_any_of<op::Dequantize>(node.op) || site.tensor(node.inputs[0])) continue;
    const Tensor& zero_point = tensors[node.inputs[2]];
    if (zero_point.size() > 0) fill(tensors[node.inputs[0]], zero_point.integer_at(0));
  }
  return tensors;
}

Evidence evidence_from(const Site& inputs, const Tensor& actual) {
  const Tensor expected = oracle::evaluate(inputs.graph, inputs.region, inputs.tensors);
  const Difference difference = difference_between(expected, actual);
  const int64_t worst = difference.worst;
  return {{inputs.tensors, worst, expected.real_at(worst), actual.real_at(worst)},
          difference.max_ulp};
}

}  // namespace exactq::prover
