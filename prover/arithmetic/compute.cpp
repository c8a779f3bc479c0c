#include "prover/arithmetic/compute.hpp"

#include "oracle/oracle.hpp"
#include "prover/arithmetic/elementwise.hpp"
#include "prover/arithmetic/target_product.hpp"

namespace exactq::prover {
namespace {

Tensor exact_output(const Site& site) {
  return oracle::evaluate(site.graph, site.region, site.tensors);
}

Tensor product_output(const Site& site, const std::vector<NodeId>& nodes,
                      const Arithmetic& arithmetic) {
  Excerpt excerpt(site);
  for (const NodeId node : nodes) {
    const Product product = product_at(site, node);
    const TargetProduct target(site, product, arithmetic);
    target.substitute(sums_of(site, product, target.summation()), excerpt);
  }
  return excerpt.evaluate();
}

Tensor elementwise_output(const Site& site, const Arithmetic& arithmetic) {
  const Elementwise layer = elementwise_of(site);
  const CodeFunction formula = formula_of(layer, arithmetic);
  const Shape& shape = site.value(layer.tail.start).shape;
  const auto codes_of = [&](const Factor& operand) {
    return Array<int64_t>(operand.shape, site.tensor(operand.codes).integers());
  };
  const Array<int64_t> a = codes_of(layer.operands.front());
  const Array<int64_t> b = codes_of(layer.operands.back());
  const bool is_aligned = a.shape == b.shape;
  Tensor codes(DataType::Int32, shape);
  for (int64_t i = 0; i < codes.size(); ++i) {
    codes.elements<int32_t>()[i] = static_cast<int32_t>(
        is_aligned ? formula(a.values[i], b.values[i]) : formula(a.at(i, shape), b.at(i, shape)));
  }
  Excerpt excerpt(site);
  excerpt.replace(layer.tail.start, std::move(codes), {{Array<Rational>(layer.tail.scale)}, {}});
  return excerpt.evaluate();
}

Tensor output_of(const Site& site, const Arithmetic& arithmetic) {
  const bool is_empty = element_count(site.value(site.region.output).shape) == 0;
  if (arithmetic.is_exact() || is_empty) return exact_output(site);
  if (const std::vector<NodeId> nodes = product_nodes(site); !nodes.empty())
    return product_output(site, nodes, arithmetic);
  if (needs_no_rescaling(site)) return exact_output(site);
  if (!float_quantization_of(site)) return elementwise_output(site, arithmetic);
  if (float_quantization_rounding(arithmetic) == Rounding::TiesToEven) return exact_output(site);
  return compute(site.graph, site.region, site.tensors, Mistake::TiesAwayFromZero).output;
}

}  // namespace

Computed compute(const Graph& graph, const Region& region, const Tensors& tensors,
                 const Arithmetic& arithmetic) {
  try {
    return {output_of({graph, region, tensors}, arithmetic)};
  } catch (const NotKnown& gap) {
    return {{}, gap.reason};
  }
}

}  // namespace exactq::prover
