#include <cmath>

#include "rewriter/lowering/products.hpp"
#include "rewriter/rules/rules.hpp"

namespace exactq::rewriter {
namespace {

// max(x, low) = low + max(x - low, 0), and min(x, high) = high - max(high - x, 0).
MaybeForm clamped(const Site& site, MaybeForm x, const MaybeForm& low, const MaybeForm& high) {
  if (x && low) {
    x = positive_part(site, *x - *low);
    if (x) x = *x + *low;
  }
  if (x && high) {
    x = positive_part(site, *high - *x);
    if (x) x = *high - *x;
  }
  return x;
}

MaybeForm hard_sigmoid(const Site& site, const Form& x, const Rational& alpha,
                       const Rational& beta) {
  return clamped(site, x * Field(alpha) + Form::constant(Field(beta)), Form(),
                 Form::constant(Field(1)));
}

// Whether a Clip's bound is the infinity that leaves its side open.
bool is_open(const Lowering& lowering, const Node& clip, size_t input) {
  const Tensor* bound = lowering.known(clip.inputs[input]);
  return bound != nullptr && bound->real_at(0) == (input == 1 ? -INFINITY : INFINITY);
}

bool is_finite(const op::Unary& unary) {
  return std::isfinite(unary.alpha) && std::isfinite(unary.beta);
}

}  // namespace

std::optional<Clamp> as_clamp(Lowering& lowering, const Node& node) {
  if (node.op == Operator(op::Unary{op::Unary::Relu})) return Clamp{node.inputs[0], Field()};
  if (std::holds_alternative<op::Clip>(node.op)) {
    Clamp clamp{node.inputs[0], lowering.field(node.inputs[1]), lowering.field(node.inputs[2])};
    if ((clamp.low || is_open(lowering, node, 1)) && (clamp.high || is_open(lowering, node, 2))) {
      return clamp;
    }
  }
  const bool is_max = node.op == Operator(op::Binary{op::Binary::Max});
  if (!is_max && node.op != Operator(op::Binary{op::Binary::Min})) return std::nullopt;
  for (const size_t side : {1, 0}) {
    if (std::optional<Field> bound = lowering.field(node.inputs[side])) {
      const ValueId value = node.inputs[1 - side];
      return is_max ? Clamp{value, std::move(bound)} : Clamp{value, std::nullopt, std::move(bound)};
    }
  }
  return std::nullopt;
}

std::optional<Field> negative_slope(Lowering& lowering, const Node& node) {
  if (node.op == Operator(op::Binary{op::Binary::PRelu})) return lowering.field(node.inputs[1]);
  const auto* unary = std::get_if<op::Unary>(&node.op);
  if (unary == nullptr || !is_finite(*unary)) return std::nullopt;
  if (unary->kind == op::Unary::LeakyRelu) return Field(unary->alpha);
  if (unary->kind == op::Unary::Abs) return Field(-1);
  return std::nullopt;
}

MaybeForm rule(const op::Unary& unary, const Site& site) {
  if (unary.kind > op::Unary::HardSwish || !is_finite(unary) || !site.form(0)) return std::nullopt;
  const Form& x = *site.form(0);
  if (unary.kind == op::Unary::Neg) return -x;
  if (unary.kind == op::Unary::HardSigmoid) return hard_sigmoid(site, x, unary.alpha, unary.beta);
  if (unary.kind == op::Unary::HardSwish) {
    const MaybeForm gate = hard_sigmoid(site, x, Rational(1, 6), Rational(1, 2));
    return gate ? MaybeForm(multiply(site, x, *gate)) : std::nullopt;
  }
  MaybeForm positive = positive_part(site, x);
  if (!positive || unary.kind == op::Unary::Relu) return positive;
  return *positive + (x - *positive) * *negative_slope(site.lowering, site.node);
}

MaybeForm rule(const op::Clip&, const Site& site) {
  const MaybeForm low = site.folded_form(1);
  const MaybeForm high = site.folded_form(2);
  if ((!low && !is_open(site.lowering, site.node, 1)) ||
      (!high && !is_open(site.lowering, site.node, 2))) {
    return std::nullopt;
  }
  return clamped(site, site.form(0), low, high);
}

}  // namespace exactq::rewriter
