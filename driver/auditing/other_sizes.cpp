#include "driver/auditing/other_sizes.hpp"

#include <algorithm>
#include <span>

namespace exactq {
namespace {

bool is_fixed(const prover::Site& site, ValueId value, const SizeDependence& sizes) {
  if (sizes.varies(value) || sizes.hides_a_node(value) || sizes.has_varying_contents(value))
    return false;
  return !site.value(value).real || sizes.is_alike_at_every_size(region_of(site.graph, value));
}

// A Reshape may lie between a product and its bias.
bool keeps_its_channels(const prover::Product& product, const SizeDependence& sizes) {
  const ValueId output = product.node->output;
  const int axis = product.contraction.output_axis();
  if (!sizes.same_size(output, axis, product.sum, product.sum_axis)) return false;
  return (!sizes.varies(output, axis + 1) && !sizes.varies(product.sum, product.sum_axis + 1)) ||
         std::ranges::equal(std::span(sizes.axes_of(output)).first(axis),
                            std::span(sizes.axes_of(product.sum)).first(product.sum_axis));
}

}  // namespace

void require_same_constants(const prover::Site& site, const prover::Product& product,
                            const SizeDependence& sizes) {
  const ValueId weights = product.node->inputs[product.weights_are_left ? 0 : 1];
  const auto varies = [&](ValueId id) { return sizes.has_varying_contents(id); };
  prover::known_if(std::ranges::none_of(region_of(site.graph, product.sum).inputs, varies) &&
                       (!product.bias || is_fixed(site, product.bias->value, sizes)) &&
                       (!product.weights.constant || is_fixed(site, weights, sizes)) &&
                       keeps_its_channels(product, sizes),
                   "its constants depend on a symbolic size");
}

bool keeps_its_slopes(const prover::Site& site, const SizeDependence& sizes) {
  return std::ranges::all_of(site.region.nodes, [&](NodeId id) {
    const Node& node = site.graph.nodes[id];
    const bool counts_terms =
        is_any_of<op::Normalize>(node.op) || prover::is_kind<op::Reduce>(node, op::Reduce::Sum);
    return (!counts_terms || sizes.keeps_its_form(id)) &&
           std::ranges::none_of(node.inputs, [&](ValueId input) {
             return sizes.has_varying_contents(input) || sizes.hides_a_node(input);
           });
  });
}

}  // namespace exactq
