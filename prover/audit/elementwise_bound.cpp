#include "prover/audit/elementwise_bound.hpp"

#include <cmath>
#include <numeric>

#include "prover/arithmetic/compute.hpp"
#include "prover/arithmetic/elementwise.hpp"
#include "prover/arithmetic/rescaler.hpp"
#include "prover/audit/thresholds.hpp"

namespace exactq::prover {
namespace {

constexpr int64_t kCheapElements = 1 << 14;

// The codes of the operands at which a target is farthest off.
struct Worst {
  int64_t distance = 0;
  int64_t a = 0;
  int64_t b = 0;

  void consider(int64_t error, int64_t first, int64_t second) {
    if (std::abs(error) > distance) *this = {std::abs(error), first, second};
  }
};

// The values of a constant; else all of the type's.
std::vector<int64_t> codes_of(const Site& site, const Factor& operand) {
  if (const Tensor& constant = site.value(operand.codes).constant) {
    std::vector<int64_t> codes = constant.integers();
    std::ranges::sort(codes);
    codes.erase(std::ranges::unique(codes).begin(), codes.end());
    return codes;
  }
  const Range range = range_of(operand.type);
  std::vector<int64_t> codes(range.high - range.low + 1);
  std::iota(codes.begin(), codes.end(), range.low);
  return codes;
}

Rational ratio_of(const Elementwise& layer, const Factor& operand) {
  return Rational(operand.scales[0]) / layer.tail.scale;
}

Worst enumerate_leaky_relu(const Site& site, const Elementwise& layer, const CodeFunction& target) {
  const Factor& input = layer.operands[0];
  const Staircase above(ratio_of(layer, input), 0, layer.tail.clamp);
  const Staircase below(ratio_of(layer, input) * layer.alpha, 0, layer.tail.clamp);
  Worst worst;
  for (const int64_t code : codes_of(site, input)) {
    const int64_t centered = code - input.zero_points[0];
    worst.consider(target(code, code) - (centered < 0 ? below : above)(centered), code, code);
  }
  return worst;
}

Worst enumerate_pairs(const Site& site, const Elementwise& layer, const CodeFunction& target) {
  const Factor& left = layer.operands[0];
  const Factor& right = layer.operands[1];
  const std::vector<int64_t> left_codes = codes_of(site, left);
  Worst worst;
  for (const int64_t b : codes_of(site, right)) {
    const Rational other = ratio_of(layer, right) * (b - right.zero_points[0]);
    const Staircase exact = layer.kind == Elementwise::Add
                                ? Staircase(ratio_of(layer, left), other, layer.tail.clamp)
                                : Staircase(other * left.scales[0], 0, layer.tail.clamp);
    for (const int64_t a : left_codes) {
      if (left.codes != right.codes || a == b)
        worst.consider(target(a, b) - exact(a - left.zero_points[0]), a, b);
    }
  }
  return worst;
}

std::optional<Evidence> run_both(const Site& site, const Tensors& tensors,
                                 const Arithmetic& arithmetic, int64_t allowed) {
  Evidence evidence = evidence_from({site.graph, site.region, tensors},
                                    compute(site.graph, site.region, tensors, arithmetic).output);
  return evidence.ulp > allowed ? std::optional(std::move(evidence)) : std::nullopt;
}

std::optional<Evidence> run_at(const Site& site, const Elementwise& layer, const Worst& worst,
                               const Arithmetic& arithmetic, int64_t allowed) {
  Tensors tensors = blank_inputs(site);
  const auto set = [&](const Factor& operand, int64_t code) {
    if (!site.value(operand.codes).constant) fill(tensors[operand.codes], code);
  };
  set(layer.operands.back(), worst.b);
  set(layer.operands.front(), worst.a);
  return run_both(site, tensors, arithmetic, allowed);
}

// By thresholds, since the input may have 32 bits.
Judgement judge_requantization(const Site& site, const Elementwise& layer,
                               const Arithmetic& arithmetic, int64_t allowed) {
  const Factor& input = layer.operands[0];
  const int64_t zero_point = input.zero_points[0];
  const CodeFunction target = formula_of(layer, arithmetic);
  const Range safe = Rescaler(arithmetic, Scales{input.scales[0], layer.tail.scale}).safe_range();
  const Range held = range_of_bits(arithmetic.accumulator_bits);
  const Comparison comparison{{ratio_of(layer, input), 0, layer.tail.clamp},
                              [&](int64_t t) { return target(t + zero_point, 0); },
                              input.centered_range(),
                              {std::max(safe.low, held.low), std::min(safe.high, held.high)}};
  Judgement judgement{comparison.largest_distance(layer.tail.width())};
  if (judgement.bound_ulp <= allowed) return judgement;
  if (const std::vector<int64_t> suspects = comparison.suspects(allowed); !suspects.empty()) {
    const int64_t code = suspects.front() + zero_point;
    judgement.evidence = run_at(site, layer, {0, code, code}, arithmetic, allowed);
  }
  return judgement;
}

// Both sides round one float32 quotient, so they can differ at ties alone, and there by 1.
Judgement judge_float_quantization(const Site& site, const Tail& tail, const Arithmetic& arithmetic,
                                   int64_t allowed) {
  if (float_quantization_rounding(arithmetic) == Rounding::TiesToEven) return {0};
  if (allowed > 0) return {1};
  Tensors tensors = blank_inputs(site);
  const double tie = tail.clamp.high > 0 ? 0.5 : -0.5;
  if (!site.value(tail.start).constant)
    std::ranges::fill(tensors[tail.start].elements<float>(), static_cast<float>(tie * tail.scale));
  return {1, run_both(site, tensors, arithmetic, allowed)};
}

}  // namespace

Judgement judge_elementwise(const Site& site, const Arithmetic& arithmetic, int64_t allowed) {
  if (arithmetic.is_exact() || element_count(site.value(site.region.output).shape) == 0 ||
      needs_no_rescaling(site))
    return {0};
  if (const std::optional<Tail> tail = float_quantization_of(site))
    return judge_float_quantization(site, *tail, arithmetic, allowed);
  const Elementwise layer = elementwise_of(site);
  if (layer.kind == Elementwise::Requantize)
    return judge_requantization(site, layer, arithmetic, allowed);

  const CodeFunction target = formula_of(layer, arithmetic);
  const Worst worst = layer.kind == Elementwise::LeakyRelu
                          ? enumerate_leaky_relu(site, layer, target)
                          : enumerate_pairs(site, layer, target);
  if (worst.distance <= allowed) {
    // The bound meets an execution, where that is cheap.
    const bool is_cheap = element_count(site.value(layer.tail.start).shape) <= kCheapElements;
    std::optional<Evidence> excess =
        is_cheap ? run_at(site, layer, worst, arithmetic, worst.distance) : std::nullopt;
    return excess ? Judgement{std::nullopt, std::move(excess)} : Judgement{worst.distance};
  }
  return {worst.distance, run_at(site, layer, worst, arithmetic, allowed)};
}

}  // namespace exactq::prover
