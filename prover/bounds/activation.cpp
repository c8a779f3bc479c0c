#include <cmath>

#include "prover/bounds/bounds.hpp"
#include "prover/rounding.hpp"

namespace exactq::prover {
namespace {

Sum at_least(const Site& site, const Sum& x, const Sum& low) {
  return low + rectified(site, x - low);
}
Sum at_most(const Site& site, const Sum& x, const Sum& high) {
  return high - rectified(site, high - x);
}

Sum within_unit(const Site& site, const Sum& x) {
  return at_most(site, at_least(site, x, number(0)), number(1));
}

}  // namespace

// The hint is unit * step. The step must round sum / unit + 1/2, which gives 1 or more just
// where the sum is above zero, and clamp that to [0, 1].
Sum above_zero(const Site& site, const Sum& sum) {
  const Sum hint = site.derivation.next_hint(site.id);
  require(hint.terms.size() == 1 && is_positive(hint.terms[0].second), "a sign test is malformed");
  const auto& [slot, unit] = hint.terms[0];
  const plan::Step& step = site.derivation.step(slot);
  const auto* requantize = std::get_if<plan::Requantize>(&step.action);
  require(requantize != nullptr, "a sign test is no rounding step");

  const op::Affine raised =
      site.derivation.in_terms_of(sum * inverse(unit) + number(Rational(1, 2)), step.operands);
  const Grid sign(GridPoint{1, 0, {0, 1}});
  require(compare_rounding(site.derivation, slot, raised, sign, 0).bound == 0,
          "a sign test is of another value");
  return Sum::of(slot);
}

Sum rectified(const Site& site, const Sum& sum) {
  const Sum stated = site.restated(sum);
  if (stated.terms.size() == 1 && is_all(stated.constant, 0) &&
      is_positive(stated.terms[0].second)) {
    const auto& [slot, scale] = stated.terms[0];
    return {{{site.derivation.integer(op::Unary{op::Unary::Relu}, {slot}, site.shape()), scale}}};
  }
  return product(site, above_zero(site, stated), stated);
}

bool is_unbounded(const Derivation& derivation, const Node& clip, size_t input) {
  const Tensor* bound = derivation.known(clip.inputs[input]);
  return bound != nullptr && std::isinf(bound->real_at(0)) &&
         (bound->real_at(0) < 0) == (input == 1);
}

Sum derive(const op::Unary& unary, const Site& site) {
  require(std::isfinite(unary.alpha) && std::isfinite(unary.beta), "an attribute is not finite");
  const Sum& x = site.sum(0);
  switch (unary.kind) {
    case op::Unary::Neg:
      return Sum() - x;
    case op::Unary::Relu:
      return rectified(site, x);
    case op::Unary::Abs:
      return rectified(site, x) * Exacts(2) - x;
    case op::Unary::LeakyRelu:
      return rectified(site, x) * Exacts(1 - Rational(unary.alpha)) + x * Exacts(unary.alpha);
    case op::Unary::HardSigmoid:
      return within_unit(site, x * Exacts(unary.alpha) + number(unary.beta));
    case op::Unary::HardSwish:
      return product(site, x, within_unit(site, (x + number(3)) * Exacts(Rational(1, 6))));
    default:
      throw Unproved{site.node.label + " is no sum of integers"};
  }
}

Sum derive(const op::Clip&, const Site& site) {
  Sum x = site.sum(0);
  if (!is_unbounded(site.derivation, site.node, 1)) x = at_least(site, x, site.sum(1));
  if (!is_unbounded(site.derivation, site.node, 2)) x = at_most(site, x, site.sum(2));
  return x;
}

}  // namespace exactq::prover
