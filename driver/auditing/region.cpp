#include "driver/auditing/region.hpp"

#include <fmt/core.h>

#include <cmath>

#include "driver/auditing/integer_sums.hpp"
#include "driver/describe.hpp"
#include "prover/arithmetic/product.hpp"
#include "prover/audit/elementwise_bound.hpp"
#include "prover/audit/thresholds.hpp"

namespace exactq {
namespace {

void give_verdict(AuditedLayer& layer, const AuditOptions& options) {
  RegionResult& region = layer.row.region;
  for (AuditedLayer::Found& found : layer.found) put_into_words(found.finding, layer.row, options);
  if (!layer.found.empty()) {
    layer.is_open = false;
    region.verdict = Verdict::Refuted;
    region.reason = layer.found.front().finding.problem;
  } else if (layer.is_open) {
    region.reason =
        fmt::format("its bound is {}, but no input was found that shows more than {} ULP",
                    region.bound_ulp > options.max_ulp ? fmt::format("{} ULP", *region.bound_ulp)
                                                       : "not proved",
                    options.max_ulp);
    region.bound_ulp.reset();
  } else if (region.lowered) {
    region.verdict = region.bound_ulp ? Verdict::Proved : Verdict::Tested;
  }
}

void audit_without_product(const prover::Site& site, const AuditOptions& options,
                           AuditedLayer& layer) {
  prover::Judgement judgement =
      prover::judge_elementwise(site, *options.arithmetic, options.max_ulp);
  layer.row.region.lowered = true;
  layer.row.region.bound_ulp = judgement.bound_ulp;
  if (!judgement.bound_ulp || *judgement.bound_ulp > options.max_ulp)
    layer.record(site, AuditFinding::Arithmetic, std::move(judgement.evidence));
}

// A bound is that of the region's output, where what several products shift adds up.
void join_bounds(std::vector<AuditedLayer>& layers, const AuditOptions& options) {
  double shift = 0;
  for (const AuditedLayer& layer : layers) shift += layer.shift;
  for (AuditedLayer& layer : layers) {
    RegionResult& region = layer.row.region;
    if (shift == 0 || !region.bound_ulp) continue;
    if (std::isinf(shift)) {
      region.bound_ulp.reset();
      region.lowered =
          std::ranges::any_of(layers, &AuditedLayer::is_only_tested) || !layer.found.empty();
      region.reason = "the error of another product in its region has no bound";
      continue;
    }
    region.bound_ulp = prover::bound_for_error(shift + 0.5);
    layer.is_open |=
        region.bound_ulp > (options.arithmetic ? options.max_ulp : bias_limit_of(options));
  }
}

std::vector<AuditedLayer> audit_layers(const prover::Site& whole, const RegionResult& described,
                                       const AuditOptions& options) {
  prover::Extract extract(whole);
  const ValueId biased_sum = take_in_integer_bias(whole, extract);
  const prover::Site site = extract.site();
  std::vector<NodeId> products = product_nodes(site);
  // What DynamicQuantizeLinear gave for one input says nothing of the next.
  for (size_t i = 0; i < extract.values.size(); ++i) {
    if (whole.made_by<op::DynamicParameter>(extract.values[i]) != nullptr) extract.tensors[i] = {};
  }
  if (products.empty()) products.push_back(kNone);
  std::vector<AuditedLayer> layers;
  for (const NodeId product : products) {
    AuditedLayer& layer = layers.emplace_back(AuditedLayer{.row = {described}, .product = product});
    try {
      if (product == kNone) {
        audit_without_product(site, options, layer);
      } else {
        audit_product(site, options, layer);
      }
    } catch (const prover::NotKnown& gap) {
      layer.row.region.reason = gap.reason;
    }
  }
  if (layers.size() > 1) join_bounds(layers, options);
  for (AuditedLayer& layer : layers) {
    give_verdict(layer, options);
    if (layer.product != kNone) layer.product = extract.nodes[layer.product];
    if (layer.bias != kNone) layer.bias = extract.values[layer.bias];
    if (biased_sum != kNone && layer.row.product)
      layer.accumulator = layer.bias != kNone ? biased_sum : whole.region.output;
  }
  return layers;
}

}  // namespace

bool AuditedLayer::record(const prover::Site& site, AuditFinding::Kind kind,
                          std::optional<prover::Evidence> evidence) {
  if (!evidence) {
    is_open = true;
    return false;
  }
  const prover::Witness& witness = evidence->witness;
  const Shape place = coordinates_of(witness.element, site.value(site.region.output).shape);
  Found& own = found.emplace_back(
      Found{{.kind = kind,
             .node = row.product ? row.product->node : row.region.output,
             .channel = evidence->channel,
             .cost_ulp = evidence->ulp,
             .witness = {to_string(place), witness.expected, witness.actual, evidence->sum}}});
  for (const ValueId id : site.region.inputs) own.inputs.push_back(witness.inputs[id]);
  return true;
}

Tensors AuditedLayer::Found::tensors_of(const Region& region) const {
  Tensors tensors(region.inputs.back() + 1);
  for (size_t i = 0; i < region.inputs.size(); ++i) tensors[region.inputs[i]] = inputs[i];
  return tensors;
}

std::vector<AuditedLayer> audit_region(const Model& model, const prover::Site& site,
                                       const AuditOptions& options) {
  if (!options.arithmetic && product_nodes(site).empty()) return {};
  return audit_layers(site, describe_region(model, site.graph, site.region, {}), options);
}

std::vector<Tensors> hazardous_inputs(const Graph& graph, const Region& region,
                                      const Tensors& tensors) {
  const prover::Site site{graph, region, tensors};
  if (product_nodes(site).empty()) return {};
  std::vector<Tensors> sets;
  for (const AuditedLayer& layer : audit_layers(site, {}, {})) {
    for (const AuditedLayer::Found& found : layer.found) sets.push_back(found.tensors_of(region));
  }
  return sets;
}

}  // namespace exactq
