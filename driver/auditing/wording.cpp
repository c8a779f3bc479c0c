#include <fmt/format.h>

#include <cmath>

#include "driver/auditing/region.hpp"

namespace exactq {
namespace {

constexpr std::string_view kRunFix = "`exactq audit --fix` does that.";

std::string cost_of(const AuditFinding& finding, const LayerAudit& layer) {
  const AuditWitness& witness = finding.witness;
  // As in ConvInteger, whose own result wraps, or where the output saturates either way.
  if (finding.kind == AuditFinding::Overflow && finding.cost_ulp == 0) {
    return fmt::format(
        "On one input the products for {}{} add up to {}{}, though the model's own result there is "
        "the same.",
        layer.region.output, witness.element, witness.accumulator.value(),
        layer.product->bias ? " before the bias" : "");
  }
  return fmt::format("It costs {} ULP: on one input {}{} is {:.9g} where {:.9g} is right.",
                     finding.cost_ulp, layer.region.output, witness.element, witness.actual,
                     witness.expected);
}

void word_passed_bias(AuditFinding& finding, const ProductAudit& product,
                      const ChannelAudit& channel) {
  const BiasAudit& bias = *product.bias;
  finding.problem = fmt::format("The int32 bias {} has {:.7g} times the accumulator's scale",
                                bias.name, *channel.scale_ratio);
  if (channel.zero_point != 0)
    finding.problem += fmt::format(" and the zero point {}", channel.zero_point);
  finding.problem +=
      fmt::format(" in channel {}, but compilers add its codes to the accumulator as they are.",
                  *finding.channel);
  finding.remedy =
      fmt::format("Requantize the bias to x_scale * w_scale with zero point 0; {}", kRunFix);
}

void word_product(AuditFinding& finding, const ProductAudit& product, const AuditOptions& options) {
  const ChannelAudit& channel = product.channels[*finding.channel];
  switch (finding.kind) {
    case AuditFinding::BiasPassedThrough:
      return word_passed_bias(finding, product, channel);
    case AuditFinding::BiasFolded:
      finding.problem = fmt::format(
          "The bias {} is finer than the accumulator: rounding it to x_scale * w_scale shifts "
          "channel {}{}.",
          product.bias->name, *finding.channel,
          std::isfinite(channel.folded.shift) ? fmt::format(" by {:.3g} ULP", channel.folded.shift)
                                              : "");
      finding.remedy = fmt::format(
          "Use a coarser output scale, or make the rounded bias part of the model; {}", kRunFix);
      return;
    case AuditFinding::BiasTooLarge:
      finding.problem = fmt::format(
          "The bias {} needs {} bits on the accumulator's scale in channel {}, and saturates.",
          product.bias->name, std::ceil(32 - channel.bias_headroom_bits), *finding.channel);
      finding.remedy = fmt::format("Widen the channel's weight scale; {}", kRunFix);
      return;
    case AuditFinding::Overflow:
      finding.problem =
          fmt::format("The accumulator of channel {} reaches from {} to {}, and wraps in {} bits.",
                      *finding.channel, channel.accumulator_low, channel.accumulator_high,
                      product.accumulator_bits);
      finding.remedy =
          "Use a wider accumulator or narrower codes, split the sum, or widen the channel's weight "
          "scale.";
      return;
    case AuditFinding::PairSaturation:
      finding.problem = fmt::format(
          "In channel {}, sums of two products saturate in int16 on x86 CPUs without VNNI.",
          *finding.channel);
      finding.remedy =
          "Quantize the weights to 7 bits (reduce_range) or to uint8, or set ONNX Runtime's "
          "session.x64quantprecision to 1.";
      return;
    case AuditFinding::Arithmetic:
      finding.problem = fmt::format(
          "In channel {}, {} is more than {} ULP from the exact result.", *finding.channel,
          options.arithmetic ? options.arithmetic->name : "int32 arithmetic", options.max_ulp);
      finding.remedy =
          "Remove the layer's other findings first. Then use a coarser output scale, or allow for "
          "the error with --max-ulp.";
      return;
  }
}

}  // namespace

void put_into_words(AuditFinding& finding, const LayerAudit& layer, const AuditOptions& options) {
  finding.cost = cost_of(finding, layer);
  if (layer.product) return word_product(finding, *layer.product, options);
  finding.problem = fmt::format("The {} formula for {} is more than {} ULP from the exact result.",
                                options.arithmetic->name,
                                fmt::join(layer.region.operators, " and "), options.max_ulp);
  finding.remedy =
      "Compute the region by a table or in wider arithmetic, or allow for the error with "
      "--max-ulp.";
}

}  // namespace exactq
