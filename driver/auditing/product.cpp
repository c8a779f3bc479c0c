#include <fmt/core.h>

#include <cmath>

#include "driver/auditing/region.hpp"
#include "driver/describe.hpp"
#include "prover/audit/gain.hpp"
#include "prover/audit/product_witness.hpp"
#include "prover/audit/stand_ins.hpp"

namespace exactq {
namespace {

using prover::Arithmetic;
using prover::ChannelBound;
using prover::TargetProduct;
using Bounds = std::vector<ChannelBound>;

double headroom_in(int bits, double low, double high) {
  return bits - 1 - std::log2(std::max({-low, high + 1, 1.0}));
}

// No bound is the worst.
std::optional<int64_t> worse(std::optional<int64_t> a, std::optional<int64_t> b) {
  return a && b ? std::max(a, b) : std::nullopt;
}

void take_worse(BiasError& worst, const BiasError& other) {
  worst = {std::max(worst.shift, other.shift), worse(worst.bound_ulp, other.bound_ulp)};
}

// Of a channel, or of a whole product.
template <class Figures>
void take_worse(Figures& worst, const ChannelAudit& other) {
  worst.accumulator_low = std::min(worst.accumulator_low, other.accumulator_low);
  worst.accumulator_high = std::max(worst.accumulator_high, other.accumulator_high);
  worst.headroom_bits = std::min(worst.headroom_bits, other.headroom_bits);
  worst.pairs_can_saturate |= other.pairs_can_saturate;
}

std::string form_of(const prover::Bias& bias) {
  return fmt::format("{}{}", bias.is_quantized_float ? "float through Q/DQ to " : "",
                     name_of(bias.type));
}

class ProductAuditor {
 public:
  // With stand-ins among the site's tensors, it claims only what holds whatever the scales are.
  ProductAuditor(const prover::Site& site, const AuditOptions& options, AuditedLayer& layer,
                 bool has_stand_ins)
      : site_(site),
        options_(options),
        layer_(layer),
        region_(layer.row.region),
        has_stand_ins_(has_stand_ins),
        survey_(site, layer.product),
        product_(survey_.product),
        result_(layer.row.product.emplace()) {}

  void run() {
    const std::optional<TargetProduct> named = named_target();
    const bool has_own_widths = named && !named->arithmetic().is_exact();
    bias_bits_ = has_own_widths ? named->arithmetic().bias_bits : 32;
    result_.accumulator_bits = has_own_widths ? named->arithmetic().accumulator_bits : 32;
    result_.node = product_.node->label;
    result_.has_constant_weights = bool{product_.weights.constant};
    describe_accumulators();

    const TargetProduct usual = target_with(usual_rule(), result_.accumulator_bits);
    const bool is_bias_open = has_stand_ins_ && takes_bias() && !is_bias_on_any_grid();
    std::optional<Bounds> bounds;
    if (takes_bias() && !is_bias_open) bounds = check_bias();
    check_overflow(usual);
    if (is_bias_open) {
      region_.reason =
          "it cannot overflow, but its bias depends on parameters that arrive at run time";
    } else if (named) {
      check_arithmetic(*named);
    } else if (!options_.arithmetic) {
      state(usual, bounds ? *bounds : bounds_of(survey_, usual, bias_limit()));
    }
  }

 private:
  int64_t channel_count() const { return std::ssize(product_.channels); }
  int64_t bias_limit() const { return bias_limit_of(options_); }
  bool takes_bias() const { return product_.bias && !product_.adds_bias_in_float; }
  bool is_passed_through() const { return product_.bias && product_.bias->type == DataType::Int32; }

  // That of an integer operator is on the accumulator's scale by definition.
  bool is_bias_on_any_grid() const {
    if (!is_passed_through()) return false;
    const Node& maker = site_.graph.producer(product_.bias->value);
    return gives_the_accumulator(site_) ||
           (is_any_of<op::Binary>(maker.op) && maker.origin == product_.node->origin);
  }

  Arithmetic::Bias usual_rule() const {
    return is_passed_through()               ? Arithmetic::Bias::PassedThrough
           : takes_bias() && !has_stand_ins_ ? Arithmetic::Bias::Folded
                                             : Arithmetic::Bias::Exact;
  }

  std::optional<TargetProduct> named_target() {
    if (!options_.arithmetic) return std::nullopt;
    try {
      TargetProduct target(site_, product_, *options_.arithmetic);
      prover::known_if(
          !has_stand_ins_ || target.arithmetic().is_exact() || gives_the_accumulator(site_),
          "its parameters arrive at run time");
      return target;
    } catch (const prover::NotKnown& gap) {
      region_.reason = has_stand_ins_ ? "its parameters arrive at run time" : gap.reason;
      return std::nullopt;
    }
  }

  // Exact but for the bias and the accumulator.
  TargetProduct target_with(Arithmetic::Bias rule, int accumulator_bits) const {
    return {site_,
            product_,
            {.accumulator_bits = accumulator_bits, .bias = rule, .bias_bits = bias_bits_}};
  }

  // Without a gain, only no error has a size in steps of the output.
  double in_ulp(double shift) const { return survey_.gain || shift == 0 ? shift : INFINITY; }

  void describe_accumulators() {
    result_.accumulator_low = INT64_MAX;
    result_.accumulator_high = INT64_MIN;
    result_.headroom_bits = INFINITY;
    const bool folds = usual_rule() == Arithmetic::Bias::Folded;
    for (int64_t index = 0; index < channel_count(); ++index) {
      const prover::Reach& reach = survey_.reaches[index];
      const int64_t bias = is_passed_through() ? product_.bias_at(index).code
                           : folds             ? product_.channels[index].offset.nearest
                                               : 0;
      ChannelAudit& channel = result_.channels.emplace_back(
          ChannelAudit{reach.sums.low + bias, reach.sums.high + bias});
      channel.headroom_bits =
          headroom_in(result_.accumulator_bits, static_cast<double>(channel.accumulator_low),
                      static_cast<double>(channel.accumulator_high));
      channel.pairs_can_saturate = reach.pair_loss != 0;
      take_worse(result_, channel);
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
      channel.clipped_ulp = in_ulp(lost / std::fabs(step) * survey_.ulp_per_step(index));
      ++result_.bias->clipped_channels;
    }
  }

  std::vector<int64_t> wrapping_channels(const TargetProduct& target) const {
    std::vector<int64_t> channels;
    for (int64_t channel = 0; channel < channel_count(); ++channel) {
      if (!prover::range_of_bits(result_.accumulator_bits)
               .contains(accumulators_of(survey_, target, channel)))
        channels.push_back(channel);
    }
    return channels;
  }

  // Returns the bounds of the usual way to add it, in an accumulator that may wrap.
  Bounds check_bias() {
    describe_bias();
    const auto bounds_with = [&](Arithmetic::Bias rule) {
      return bounds_of(survey_, target_with(rule, result_.accumulator_bits), bias_limit());
    };
    const auto error_of = [&](const ChannelBound& bound) {
      return BiasError{in_ulp(bound.shift), bound.bound_ulp};
    };
    Bounds folded = bounds_with(Arithmetic::Bias::Folded);
    Bounds passed =
        product_.bias->has_codes() ? bounds_with(Arithmetic::Bias::PassedThrough) : Bounds();
    if (!passed.empty()) result_.bias->passed_through.emplace();
    for (int64_t index = 0; index < channel_count(); ++index) {
      ChannelAudit& channel = result_.channels[index];
      take_worse(result_.bias->folded, channel.folded = error_of(folded[index]));
      if (!passed.empty())
        take_worse(*result_.bias->passed_through,
                   channel.passed_through.emplace(error_of(passed[index])));
    }

    Bounds bounds = std::move(is_passed_through() ? passed : folded);
    // A wrap is a finding of its own, and no fault of the bias.
    const TargetProduct wide = target_with(usual_rule(), Arithmetic::kUnlimited);
    look_for_bias_error(
        wide, wrapping_channels(wide).empty() ? bounds : bounds_of(survey_, wide, bias_limit()));
    return bounds;
  }

  void look_for_bias_error(const TargetProduct& target, const Bounds& bounds) {
    const std::optional<int64_t> bound = worst_of(bounds);
    if (bound && *bound <= bias_limit()) return;
    std::optional<prover::Evidence> evidence =
        find_error(site_, survey_, target, bounds, bias_limit());
    // That no input comes near a rough bound says as little as having no bound.
    if (!evidence && (!bound || is_gain_rough(site_, product_.sum))) {
      const bool is_rounding = std::ranges::all_of(bounds, [&](const ChannelBound& each) {
        return each.shift <= static_cast<double>(bias_limit());
      });
      const bool has_codes = is_any_of<op::Quantize>(site_.last_node().op) &&
                             is_integer(site_.value(site_.region.output).type);
      layer_.is_only_tested = is_rounding && !has_codes;
      if (is_rounding || has_codes) return;
    }
    const AuditFinding::Kind kind = is_passed_through() ? AuditFinding::BiasPassedThrough
                                    : evidence && is_too_large(*evidence->channel)
                                        ? AuditFinding::BiasTooLarge
                                        : AuditFinding::BiasFolded;
    has_too_large_bias_ =
        layer_.record(site_, kind, std::move(evidence)) && kind == AuditFinding::BiasTooLarge;
  }

  bool is_too_large(int64_t channel) const {
    const int64_t bias = product_.channels[channel].offset.nearest;
    return !prover::range_of_bits(bias_bits_).contains({bias, bias});
  }

  void check_overflow(const TargetProduct& target) {
    std::vector<int64_t> channels = wrapping_channels(target);
    std::erase_if(channels,
                  [&](int64_t channel) { return has_too_large_bias_ && is_too_large(channel); });
    if (channels.empty()) return;
    std::ranges::sort(channels, {},
                      [&](int64_t channel) { return result_.channels[channel].headroom_bits; });
    layer_.record(site_, AuditFinding::Overflow, find_overflow(site_, survey_, target, channels));
  }

  void check_arithmetic(const TargetProduct& target) {
    const Bounds bounds = bounds_of(survey_, target, options_.max_ulp);
    if (const std::optional<int64_t> bound = worst_of(bounds);
        !bound || *bound > options_.max_ulp) {
      std::optional<prover::Evidence> evidence =
          find_error(site_, survey_, target, bounds, options_.max_ulp);
      const bool is_by_pairs = evidence && evidence->saturates_pairs;
      layer_.record(site_, is_by_pairs ? AuditFinding::PairSaturation : AuditFinding::Arithmetic,
                    std::move(evidence));
    }
    state(target, bounds);
  }

  // A bound that would make the layer proved meets an execution first.
  void state(const TargetProduct& target, const Bounds& bounds) {
    region_.lowered = true;
    region_.bound_ulp = worst_of(bounds);
    layer_.shift = in_ulp(std::ranges::max(bounds, {}, &ChannelBound::shift).shift);
    if (!wrapping_channels(target).empty()) layer_.shift = INFINITY;
    if (!layer_.found.empty() || layer_.is_open) return;
    if (!region_.bound_ulp || *region_.bound_ulp > bias_limit()) {
      region_.bound_ulp.reset();
      region_.lowered = layer_.is_only_tested;
      region_.reason =
          layer_.is_only_tested
              ? "it cannot overflow and its bias is only rounded, but no Q ends its region, so "
                "that has no bound in steps of the output"
              : "it cannot overflow, but what the rounding of its bias does to the "
                "output has no useful bound";
    } else if (std::optional<prover::Evidence> excess =
                   find_excess(site_, survey_, target, bounds)) {
      region_.bound_ulp.reset();
      layer_.record(site_, AuditFinding::Arithmetic, std::move(excess));
    }
  }

  const prover::Site& site_;
  const AuditOptions& options_;
  AuditedLayer& layer_;
  RegionResult& region_;
  bool has_stand_ins_;
  const prover::ProductSurvey survey_;
  const prover::Product& product_;
  ProductAudit& result_;
  int bias_bits_ = 32;
  bool has_too_large_bias_ = false;
};

// Makes a layer cover other zero points too.
void widen(AuditedLayer& layer, AuditedLayer other) {
  ProductAudit& product = *layer.row.product;
  for (size_t i = 0; i < product.channels.size(); ++i) {
    take_worse(product.channels[i], other.row.product->channels[i]);
    take_worse(product, product.channels[i]);
  }
  for (AuditedLayer::Found& found : other.found) {
    const auto is_alike = [&](const auto& each) { return each.finding.kind == found.finding.kind; };
    if (std::ranges::none_of(layer.found, is_alike)) layer.found.push_back(std::move(found));
  }
  layer.is_open |= other.is_open;
  layer.shift = std::max(layer.shift, other.shift);
  layer.row.region.bound_ulp = worse(layer.row.region.bound_ulp, other.row.region.bound_ulp);
}

}  // namespace

void audit_product(const prover::Site& site, const AuditOptions& options, AuditedLayer& layer) {
  const AuditedLayer blank = layer;
  try {
    ProductAuditor(site, options, layer, false).run();
  } catch (const prover::NotKnown&) {
    layer = blank;
    const std::vector<Tensors> sets = prover::with_stand_ins(site, layer.product);
    if (sets.empty()) throw;
    AuditedLayer all;
    for (const Tensors& tensors : sets) {
      AuditedLayer own = blank;
      const prover::Site filled{site.graph, site.region, tensors};
      ProductAuditor(filled, options, own, true).run();
      if (all.row.product) {
        widen(all, std::move(own));
      } else {
        all = std::move(own);
      }
    }
    layer = std::move(all);
  }
}

}  // namespace exactq
