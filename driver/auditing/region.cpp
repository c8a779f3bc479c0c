#include "driver/auditing/region.hpp"

#include <fmt/core.h>

#include <cmath>

#include "driver/describe.hpp"
#include "prover/arithmetic/extract.hpp"
#include "prover/audit/elementwise_bound.hpp"
#include "prover/audit/product_witness.hpp"

namespace exactq {
namespace {

using prover::Arithmetic;
using prover::ChannelBound;
using prover::TargetProduct;

double headroom_in(int bits, double low, double high) {
  return bits - 1 - std::log2(std::max({-low, high + 1, 1.0}));
}

void take_worse(BiasError& worst, const BiasError& other) {
  worst = {std::max(worst.shift, other.shift), std::max(worst.bound_ulp, other.bound_ulp)};
}

BiasError error_of(const ChannelBound& bound) {
  return {bound.shift, bound.bound_ulp.value_or(INT64_MAX)};
}

// Rounding any bias to the accumulator's grid may cost 1 ULP.
int64_t bias_limit_of(const AuditOptions& options) { return std::max<int64_t>(options.max_ulp, 1); }

std::string form_of(const prover::Bias& bias) {
  return fmt::format("{}{}", bias.is_quantized_float ? "float through Q/DQ to " : "",
                     name_of(bias.type));
}

// Collects the outcomes of the checks of one row.
class Verdicts {
 public:
  Verdicts(const prover::Site& site, const AuditOptions& options, AuditedLayer& layer)
      : site_(site), options_(options), layer_(layer) {}

  // Of a check whose bound was too large. Says whether that is a finding.
  bool record(AuditFinding::Kind kind, std::optional<prover::Evidence> evidence) {
    if (!evidence) {
      layer_.is_open = true;
      return false;
    }
    prover::Witness& witness = evidence->witness;
    const Shape place = coordinates_of(witness.element, site_.value(site_.region.output).shape);
    AuditFinding finding{
        .kind = kind,
        .node = layer_.row.product ? layer_.row.product->node : layer_.row.region.output,
        .channel = evidence->channel,
        .cost_ulp = evidence->ulp,
        .witness = {to_string(place), witness.expected, witness.actual, evidence->sum}};
    AuditedLayer::Found& found = layer_.found.emplace_back(AuditedLayer::Found{std::move(finding)});
    for (const ValueId id : site_.region.inputs) found.inputs.push_back(witness.inputs[id]);
    return true;
  }

  void close() {
    RegionResult& region = layer_.row.region;
    for (AuditedLayer::Found& found : layer_.found)
      put_into_words(found.finding, layer_.row, options_);
    if (!layer_.found.empty()) {
      layer_.is_open = false;
      region.verdict = Verdict::Refuted;
      if (region.reason.empty()) region.reason = layer_.found.front().finding.problem;
    } else if (layer_.is_open) {
      region.reason =
          fmt::format("its bound is {}, but no input was found that shows more than {} ULP",
                      region.bound_ulp > options_.max_ulp ? fmt::format("{} ULP", *region.bound_ulp)
                                                          : "not proved",
                      options_.max_ulp);
      region.bound_ulp.reset();
    } else if (region.lowered) {
      region.verdict = Verdict::Proved;
    }
  }

 private:
  const prover::Site& site_;
  const AuditOptions& options_;
  AuditedLayer& layer_;
};

class ProductAuditor {
 public:
  ProductAuditor(const prover::Site& site, const AuditOptions& options, AuditedLayer& layer,
                 Verdicts& verdicts)
      : site_(site),
        options_(options),
        layer_(layer),
        verdicts_(verdicts),
        survey_(site, layer.product),
        product_(survey_.product),
        result_(layer.row.product.emplace()) {}

  void run() {
    const std::optional<TargetProduct> named = named_target();
    const bool has_own_widths = named && !named->arithmetic().is_exact();
    bias_bits_ = has_own_widths ? named->arithmetic().bias_bits : 32;
    result_.accumulator_bits = has_own_widths ? named->arithmetic().accumulator_bits : 32;
    result_.node = product_.node->label;
    result_.ulp_is_accumulator_step = !survey_.gain;
    describe_accumulators();

    std::optional<int64_t> bound = product_.bias ? check_bias() : 0;
    if (const std::optional<TargetProduct> wrapping = check_overflow())
      bound = worst_of(bounds_of(survey_, *wrapping, options_.max_ulp));
    if (options_.arithmetic && !named) return;
    layer_.row.region.lowered = true;
    layer_.row.region.bound_ulp = named ? check_arithmetic(*named) : bound;
  }

 private:
  int64_t channel_count() const { return std::ssize(product_.channels); }
  bool is_passed_through() const { return product_.bias && product_.bias->type == DataType::Int32; }

  int64_t bias_limit() const { return bias_limit_of(options_); }

  std::optional<TargetProduct> named_target() {
    try {
      if (options_.arithmetic) return TargetProduct(site_, product_, *options_.arithmetic);
    } catch (const prover::NotKnown& gap) {
      layer_.row.region.reason = gap.reason;
    }
    return std::nullopt;
  }

  // Exact but for the bias and the accumulator.
  TargetProduct target_with(bool passes, int accumulator_bits = Arithmetic::kUnlimited) const {
    return {site_,
            product_,
            {.accumulator_bits = accumulator_bits,
             .bias = passes ? Arithmetic::Bias::PassedThrough : Arithmetic::Bias::Folded,
             .bias_bits = bias_bits_}};
  }

  void describe_accumulators() {
    result_.accumulator_low = INT64_MAX;
    result_.accumulator_high = INT64_MIN;
    result_.headroom_bits = INFINITY;
    for (int64_t index = 0; index < channel_count(); ++index) {
      const prover::Reach& reach = survey_.reaches[index];
      const int64_t bias = is_passed_through() ? product_.bias_at(index).code
                                               : product_.channels[index].offset.nearest;
      ChannelAudit& channel = result_.channels.emplace_back(
          ChannelAudit{reach.sums.low + bias, reach.sums.high + bias});
      channel.headroom_bits =
          headroom_in(result_.accumulator_bits, static_cast<double>(channel.accumulator_low),
                      static_cast<double>(channel.accumulator_high));
      channel.pairs_can_saturate = reach.pair_loss != 0;
      result_.accumulator_low = std::min(result_.accumulator_low, channel.accumulator_low);
      result_.accumulator_high = std::max(result_.accumulator_high, channel.accumulator_high);
      result_.headroom_bits = std::min(result_.headroom_bits, channel.headroom_bits);
      result_.pairs_can_saturate |= channel.pairs_can_saturate;
      layer_.steps.push_back(product_.rough_step(index));
    }
  }

  void describe_bias() {
    const prover::Bias& bias = *product_.bias;
    const std::string stored = name_of(site_.graph, bias.stored);
    result_.bias = {stored, form_of(bias), is_passed_through()};
    layer_.bias = bias.stored;
    for (int64_t index = 0; index < channel_count(); ++index) {
      const prover::Bias::Element& element = product_.bias_at(index);
      const double step = product_.rough_step(index);
      const double steps = product_.channels[index].offset.rough();
      ChannelAudit& channel = result_.channels[index];
      channel.bias_headroom_bits = headroom_in(32, steps, steps);
      channel.zero_point = element.zero_point;
      if (bias.has_codes()) channel.scale_ratio = element.scale / step;
      // Rounding alone takes half a step, and float32's division a little more.
      const double lost = std::fabs(element.before_quantization - element.value.get_d());
      if (!bias.is_quantized_float || !(lost > 0.51 * std::fabs(element.scale))) continue;
      channel.clipped_ulp = lost / std::fabs(step) * survey_.ulp_per_step(index);
      ++result_.bias->clipped_channels;
    }
  }

  std::optional<int64_t> check_bias() {
    describe_bias();
    const TargetProduct folding = target_with(false);
    const TargetProduct passing = target_with(true);
    const std::vector<ChannelBound> folded = bounds_of(survey_, folding, bias_limit());
    const std::vector<ChannelBound> passed = product_.bias->has_codes()
                                                 ? bounds_of(survey_, passing, bias_limit())
                                                 : std::vector<ChannelBound>();
    if (!passed.empty()) result_.bias->passed_through.emplace();
    for (int64_t index = 0; index < channel_count(); ++index) {
      ChannelAudit& channel = result_.channels[index];
      take_worse(result_.bias->folded, channel.folded = error_of(folded[index]));
      if (!passed.empty())
        take_worse(*result_.bias->passed_through,
                   channel.passed_through.emplace(error_of(passed[index])));
    }

    const std::vector<ChannelBound>& bounds = is_passed_through() ? passed : folded;
    const std::optional<int64_t> bound = worst_of(bounds);
    if (bound && *bound <= bias_limit()) return bound;
    std::optional<prover::Evidence> evidence =
        find_error(site_, survey_, is_passed_through() ? passing : folding, bounds, bias_limit());
    const AuditFinding::Kind kind = is_passed_through() ? AuditFinding::BiasPassedThrough
                                    : evidence && is_too_large(*evidence->channel)
                                        ? AuditFinding::BiasTooLarge
                                        : AuditFinding::BiasFolded;
    has_too_large_bias_ =
        verdicts_.record(kind, std::move(evidence)) && kind == AuditFinding::BiasTooLarge;
    return bound;
  }

  bool is_too_large(int64_t channel) const {
    const int64_t bias = product_.channels[channel].offset.nearest;
    return !prover::range_of_bits(bias_bits_).contains({bias, bias});
  }

  // Returns the target whose accumulator wraps, if it can.
  std::optional<TargetProduct> check_overflow() {
    if (result_.headroom_bits > 1) return std::nullopt;
    TargetProduct wrapping = target_with(is_passed_through(), result_.accumulator_bits);
    std::vector<int64_t> channels;
    for (int64_t channel = 0; channel < channel_count(); ++channel) {
      const bool fits = prover::range_of_bits(result_.accumulator_bits)
                            .contains(accumulators_of(survey_, wrapping, channel));
      if (!fits && !(has_too_large_bias_ && is_too_large(channel))) channels.push_back(channel);
    }
    if (channels.empty()) return std::nullopt;
    std::ranges::sort(channels, {},
                      [&](int64_t channel) { return result_.channels[channel].headroom_bits; });
    verdicts_.record(AuditFinding::Overflow, find_overflow(site_, survey_, wrapping, channels));
    return wrapping;
  }

  std::optional<int64_t> check_arithmetic(const TargetProduct& target) {
    const std::vector<ChannelBound> bounds = bounds_of(survey_, target, options_.max_ulp);
    const std::optional<int64_t> bound = worst_of(bounds);
    if (bound && *bound <= options_.max_ulp) return bound;
    std::optional<prover::Evidence> evidence =
        find_error(site_, survey_, target, bounds, options_.max_ulp);
    const bool is_by_pairs = evidence && evidence->saturates_pairs;
    verdicts_.record(is_by_pairs ? AuditFinding::PairSaturation : AuditFinding::Arithmetic,
                     std::move(evidence));
    return bound;
  }

  const prover::Site& site_;
  const AuditOptions& options_;
  AuditedLayer& layer_;
  Verdicts& verdicts_;
  const prover::ProductSurvey survey_;
  const prover::Product& product_;
  ProductAudit& result_;
  int bias_bits_ = 32;
  bool has_too_large_bias_ = false;
};

void audit_without_product(const prover::Site& site, const AuditOptions& options,
                           AuditedLayer& layer, Verdicts& verdicts) {
  prover::Judgement judgement =
      prover::judge_elementwise(site, *options.arithmetic, options.max_ulp);
  layer.row.region.lowered = true;
  layer.row.region.bound_ulp = judgement.bound_ulp;
  if (judgement.bound_ulp > options.max_ulp)
    verdicts.record(AuditFinding::Arithmetic, std::move(judgement.evidence));
}

// What the biases of several products shift adds up before the one Q.
void join_bounds(std::vector<AuditedLayer>& layers, const AuditOptions& options) {
  std::vector<AuditedLayer*> shifting;
  double shift = 0;
  for (AuditedLayer& layer : layers) {
    const std::optional<ProductAudit>& product = layer.row.product;
    if (!layer.row.region.lowered || !layer.found.empty() || !product->bias ||
        product->ulp_is_accumulator_step)
      continue;
    const BiasAudit& bias = *product->bias;
    shift += (bias.is_passed_through ? *bias.passed_through : bias.folded).shift;
    shifting.push_back(&layer);
  }
  if (shifting.size() < 2 || shift == 0) return;
  for (AuditedLayer* layer : shifting) {
    std::optional<int64_t>& bound = layer->row.region.bound_ulp;
    bound = std::max(bound, std::optional(prover::bound_for_error(shift + 0.5)));
    layer->is_open |= bound > bias_limit_of(options);
  }
}

std::vector<AuditedLayer> audit_layers(const prover::Site& site, const RegionResult& described,
                                       const AuditOptions& options) {
  std::vector<NodeId> products = product_nodes(site);
  if (products.empty()) products.push_back(kNone);
  std::vector<AuditedLayer> layers;
  for (const NodeId product : products) {
    AuditedLayer& layer = layers.emplace_back(AuditedLayer{.row = {described}, .product = product});
    Verdicts verdicts(site, options, layer);
    try {
      if (product == kNone) {
        audit_without_product(site, options, layer, verdicts);
      } else {
        ProductAuditor(site, options, layer, verdicts).run();
      }
    } catch (const prover::NotKnown& gap) {
      layer.row.region.reason = gap.reason;
    }
  }
  if (!options.arithmetic) join_bounds(layers, options);
  for (AuditedLayer& layer : layers) Verdicts(site, options, layer).close();
  return layers;
}

}  // namespace

std::vector<AuditedLayer> audit_region(const Model& model, const prover::Site& site,
                                       const AuditOptions& options) {
  if (!options.arithmetic && product_nodes(site).empty()) return {};
  const prover::Extract extract(site);
  std::vector<AuditedLayer> layers =
      audit_layers(extract.site(), describe_region(model, site.graph, site.region, {}), options);
  for (AuditedLayer& layer : layers) {
    if (layer.product != kNone) layer.product = extract.nodes[layer.product];
    if (layer.bias != kNone) layer.bias = extract.values[layer.bias];
  }
  return layers;
}

std::vector<Tensors> hazardous_inputs(const Graph& graph, const Region& region,
                                      const Tensors& tensors) {
  const prover::Site site{graph, region, tensors};
  if (product_nodes(site).empty()) return {};
  std::vector<Tensors> sets;
  for (const AuditedLayer& layer : audit_layers(prover::Extract(site).site(), {}, {})) {
    for (const AuditedLayer::Found& found : layer.found) {
      Tensors& set = sets.emplace_back(region.inputs.back() + 1);
      for (size_t i = 0; i < region.inputs.size(); ++i) set[region.inputs[i]] = found.inputs[i];
    }
  }
  return sets;
}

}  // namespace exactq
