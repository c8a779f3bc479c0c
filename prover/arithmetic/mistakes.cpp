#include <algorithm>
#include <cmath>

#include "oracle/oracle.hpp"
#include "prover/arithmetic/compute.hpp"
#include "prover/arithmetic/elementwise.hpp"
#include "prover/arithmetic/target_product.hpp"

namespace exactq::prover {
namespace {

// What a faulty lowering does with one product.
struct Faulty {
  Product product;
  Arithmetic arithmetic;
  Summation summation;

  void set_bias(bool applies, const std::function<Rational(const Bias::Element&)>& value_of) {
    known_if(applies, "it has no such bias");
    for (int64_t channel = 0; channel < std::ssize(product.channels); ++channel) {
      product.channels[channel].offset =
          Product::Offset(value_of(product.bias_at(channel)) / product.step(channel));
    }
  }

  void fold_bias_on_first_scale() {
    known_if(!product.weights.is_per_tensor(), "its weights have one scale");
    for (int64_t channel = 0; channel < std::ssize(product.channels); ++channel)
      product.channels[channel].offset =
          Product::Offset(product.bias_at(channel).value / product.step(0));
    arithmetic.bias = Arithmetic::Bias::Folded;
  }

  // An int32 bias is in the accumulator by then, and is scaled with it.
  void use_first_scale() {
    known_if(!product.weights.is_per_tensor(), "its weights have one scale");
    for (Product::Channel& channel : product.channels)
      channel.weight_scale = product.channels[0].weight_scale;
    if (product.bias && product.bias->type != DataType::Int32)
      set_bias(true, [](const Bias::Element& bias) { return bias.value; });
  }
};

Rational unquantized(const Bias::Element& bias) {
  known_if(std::isfinite(bias.before_quantization), "its bias is not finite");
  return bias.before_quantization;
}

Tensor with_products(const Site& site, const std::function<void(Faulty&)>& spoil) {
  Excerpt excerpt(site);
  bool is_spoiled = false;
  NotKnown gap{"it has no product"};
  for (const NodeId node : product_nodes(site)) {
    try {
      Faulty faulty{product_at(site, node)};
      spoil(faulty);
      TargetProduct(site, faulty.product, faulty.arithmetic)
          .substitute(sums_of(site, faulty.product, faulty.summation), excerpt);
      is_spoiled = true;
    } catch (const NotKnown& why) {
      gap = why;
    }
  }
  if (!is_spoiled) throw NotKnown(gap);
  return excerpt.evaluate();
}

Tensor without_activations(const Site& site) {
  Excerpt excerpt(site);
  bool is_spoiled = false;
  for (const NodeId id : site.region.nodes) {
    const Node& node = site.graph.nodes[id];
    if (!is_any_of<op::Clip>(node.op) && !is_kind<op::Unary>(node, op::Unary::Relu)) continue;
    excerpt.bypass(node.output);
    is_spoiled = true;
  }
  known_if(is_spoiled, "it has no Relu or Clip");
  return excerpt.evaluate();
}

// The codes floor(quotient + 1/2), ceil(quotient - 1/2), floor(quotient) or ceil(quotient).
enum class Lean : uint8_t { TiesUp, TiesDown, Down, Up };

bool takes_floor(Lean lean) { return lean == Lean::TiesUp || lean == Lean::Down; }
bool is_at_ties(Lean lean) { return lean == Lean::TiesUp || lean == Lean::TiesDown; }

Tensor leaning_on_floats(const Site& site, const Tail& tail, Lean lean) {
  // The oracle refuses what has no meaning.
  Tensor codes = oracle::evaluate(site.graph, site.region, site.tensors).clone();
  const Tensor floats = site.tensor(tail.start);
  for (int64_t i = 0; i < codes.size(); ++i) {
    const double quotient = floats.elements<float>()[i] / static_cast<float>(tail.scale);
    const double half = is_at_ties(lean) ? 0.5 : 0;
    const double rounded =
        takes_floor(lean) ? std::floor(quotient + half) : std::ceil(quotient - half);
    const double held = std::clamp(rounded, static_cast<double>(tail.clamp.low),
                                   static_cast<double>(tail.clamp.high));
    codes.set_integer(i, static_cast<int64_t>(held) + tail.zero_point);
  }
  return codes;
}

Tail quantizer_of(const Site& site) {
  const std::optional<Tail> tail = tail_of(site);
  known_if(tail && (site.value(site.last_node().inputs[0]).real || float_quantization_of(site)),
           "it does not end in a per-tensor Q of a real value or a float32");
  return *tail;
}

// A nudge decides the ties, and is too small to carry any other value of a real model across one.
Tensor leaning(const Site& site, const Tail& tail, Lean lean) {
  if (!site.value(site.last_node().inputs[0]).real) return leaning_on_floats(site, tail, lean);
  const Rational nudge = Rational(0x1p-160) - Rational(is_at_ties(lean) ? 0 : 1, 2);
  const Rational steps = takes_floor(lean) ? nudge : Rational(-nudge);
  Excerpt excerpt(site);
  excerpt.shift_before_last_node(steps * tail.scale);
  return excerpt.evaluate();
}

// `goes_up` is told the upper of an element's two codes, and the zero point.
Tensor between_codes(const Site& site, Lean down, Lean up, bool (*goes_up)(int64_t, int64_t)) {
  const Tail tail = quantizer_of(site);
  const Tensor upper = leaning(site, tail, up);
  Tensor codes = leaning(site, tail, down).clone();
  for (int64_t i = 0; i < codes.size(); ++i) {
    if (goes_up(upper.integer_at(i), tail.zero_point)) codes.set_integer(i, upper.integer_at(i));
  }
  return codes;
}

Tensor output_of(const Site& site, Mistake mistake) {
  const auto with_bias = [&](const std::function<void(Faulty&, const Bias&)>& spoil) {
    return with_products(site, [&](Faulty& faulty) {
      known_if(faulty.product.bias.has_value(), "it has no bias");
      spoil(faulty, *faulty.product.bias);
    });
  };
  switch (mistake) {
    case Mistake::BiasPassedThrough:
      return with_bias([](Faulty& faulty, const Bias& bias) {
        known_if(bias.has_codes(), "its bias has no codes");
        faulty.arithmetic.bias = Arithmetic::Bias::PassedThrough;
      });
    case Mistake::BiasQuantizationIgnored:
      return with_bias([](Faulty& faulty, const Bias& bias) {
        faulty.set_bias(bias.is_quantized_float, unquantized);
      });
    case Mistake::BiasZeroPointIgnored:
      return with_bias([](Faulty& faulty, const Bias& bias) {
        faulty.set_bias(bias.has_codes(), [](const Bias::Element& element) {
          return Rational(Rational(element.scale) * element.code);
        });
      });
    case Mistake::BiasDropped:
      return with_bias([](Faulty& faulty, const Bias&) {
        faulty.set_bias(true, [](const Bias::Element&) { return Rational(0); });
      });
    case Mistake::BiasRoundedToInt32:
      return with_bias(
          [](Faulty& faulty, const Bias&) { faulty.arithmetic.bias = Arithmetic::Bias::Folded; });
    case Mistake::BiasOnFirstChannelScale:
      return with_bias([](Faulty& faulty, const Bias&) { faulty.fold_bias_on_first_scale(); });
    case Mistake::FirstChannelScale:
      return with_products(site, &Faulty::use_first_scale);
    case Mistake::WeightZeroPointIgnored:
      return with_products(site, [](Faulty& faulty) {
        for (Product::Channel& channel : faulty.product.channels) channel.weight_zero_point = 0;
      });
    case Mistake::PaddedWithCodeZero:
      return with_products(site,
                           [](Faulty& faulty) { faulty.summation.pads_with_code_zero = true; });
    case Mistake::SaturatingPairSum:
      return with_products(site, [](Faulty& faulty) {
        known_if(uses_pair_sums(faulty.product),
                 "its product is not of 8-bit data by int8 weights");
        faulty.summation.saturates_pairs = true;
      });
    case Mistake::WrappedAccumulator:
      return with_products(site, [](Faulty& faulty) {
        faulty.arithmetic = {.accumulator_bits = 32, .bias = Arithmetic::Bias::Converted};
      });
    case Mistake::ActivationDropped:
      return without_activations(site);
    case Mistake::TiesAwayFromZero:
      return between_codes(site, Lean::TiesDown, Lean::TiesUp,
                           [](int64_t upper, int64_t zero_point) { return upper > zero_point; });
    case Mistake::TiesUpward:
      return leaning(site, quantizer_of(site), Lean::TiesUp);
    case Mistake::ZeroPointBeforeRounding:
      return between_codes(site, Lean::TiesDown, Lean::TiesUp,
                           [](int64_t upper, int64_t) { return upper % 2 == 0; });
    case Mistake::RoundedDown:
      return leaning(site, quantizer_of(site), Lean::Down);
    case Mistake::Truncated:
      return between_codes(site, Lean::Down, Lean::Up,
                           [](int64_t upper, int64_t zero_point) { return upper <= zero_point; });
  }
  __builtin_unreachable();
}

}  // namespace

const std::vector<KnownMistake>& known_mistakes() {
  static const std::vector<KnownMistake> kAll{
      {Mistake::BiasPassedThrough, "bias-passed-through",
       "the bias's codes are added to the accumulator without rescaling"},
      {Mistake::BiasQuantizationIgnored, "bias-quantization-ignored",
       "the float bias is used as it was before its own Q and DQ"},
      {Mistake::BiasZeroPointIgnored, "bias-zero-point-ignored",
       "the bias's zero point is ignored"},
      {Mistake::BiasDropped, "bias-dropped", "the bias is left out"},
      {Mistake::BiasRoundedToInt32, "bias-rounded-to-int32",
       "the bias is rounded and saturated to int32 on the accumulator's scale"},
      {Mistake::BiasOnFirstChannelScale, "bias-on-first-channel-scale",
       "every channel's bias is rescaled by the first channel's weight scale"},
      {Mistake::FirstChannelScale, "first-channel-scale",
       "the first channel's weight scale is used for every channel"},
      {Mistake::WeightZeroPointIgnored, "weight-zero-point-ignored",
       "the weights' zero point is ignored"},
      {Mistake::PaddedWithCodeZero, "padded-with-code-zero",
       "the input is padded with the code 0, not with its zero point"},
      {Mistake::SaturatingPairSum, "saturating-pair-sum",
       "pairs of products saturate in int16, as with vpmaddubsw"},
      {Mistake::WrappedAccumulator, "wrapped-accumulator", "the int32 accumulator wraps"},
      {Mistake::ActivationDropped, "activation-dropped", "the Relu or Clip is left out"},
      {Mistake::TiesAwayFromZero, "ties-away-from-zero", "ties are rounded away from zero"},
      {Mistake::TiesUpward, "ties-upward", "ties are rounded upward"},
      {Mistake::ZeroPointBeforeRounding, "zero-point-before-rounding",
       "the zero point is added before rounding"},
      {Mistake::RoundedDown, "rounded-down", "results are rounded down, not to nearest"},
      {Mistake::Truncated, "truncated", "results are rounded toward zero, not to nearest"},
  };
  return kAll;
}

Computed compute(const Graph& graph, const Region& region, const Tensors& tensors,
                 Mistake mistake) {
  try {
    return {output_of({graph, region, tensors}, mistake)};
  } catch (const NotKnown& gap) {
    return {{}, gap.reason};
  }
}

}  // namespace exactq::prover
