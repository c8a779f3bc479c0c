#include "prover/bounds/bounds.hpp"

namespace exactq::prover {
namespace {

Exacts fixed_operand(const Site& site, size_t input) {
  return site.derivation.in_terms_of(site.restated(site.sum(input)), {}).offset;
}

Sum power(const Site& site) {
  const Exacts exponents = fixed_operand(site, 1);
  const Rational& exponent = exponents.values[0];
  require(exponent >= 1 && exponent <= 16 && is_all(exponents, static_cast<int>(exponent.get_d())),
          "an exponent is no small whole number");
  Sum result = site.sum(0);
  for (int degree = 1; degree < exponent; ++degree) result = product(site, result, site.sum(0));
  return result;
}

}  // namespace

Sum product(const Site& site, const Sum& a, const Sum& b) {
  const Sum left = site.restated(a);
  const Sum right = site.restated(b);
  Sum result = left * right.constant + Sum{right.terms} * left.constant;
  Derivation& derivation = site.derivation;
  for (const auto& [x, x_scale] : left.terms) {
    for (const auto& [y, y_scale] : right.terms) {
      const std::optional<Shape> shape =
          broadcast(derivation.step(x).shape, derivation.step(y).shape);
      require(shape.has_value(), "the shapes of two factors do not match");
      result.add(derivation.integer(op::Binary{op::Binary::Mul}, {x, y}, *shape),
                 x_scale * y_scale);
    }
  }
  return result;
}

Sum derive(const op::Binary& binary, const Site& site) {
  const Sum& a = site.sum(0);
  const Sum& b = site.sum(1);
  const Sum one = Sum::fixed(Exacts(1));
  switch (binary.kind) {
    case op::Binary::Add:
      return a + b;
    case op::Binary::Sub:
      return a - b;
    case op::Binary::Mul:
      return product(site, a, b);
    case op::Binary::Div:
      require(is_float(site.derivation.graph.values[site.node.output].type),
              "a quotient is truncated");
      return a * inverse(fixed_operand(site, 1));
    case op::Binary::Pow:
      return power(site);
    case op::Binary::Max:
      return b + rectified(site, a - b);
    case op::Binary::Min:
      return a - rectified(site, a - b);
    case op::Binary::PRelu: {
      const Sum positive = rectified(site, a);
      return positive + product(site, a - positive, b);
    }
    case op::Binary::Greater:
      return above_zero(site, a - b);
    case op::Binary::Less:
      return above_zero(site, b - a);
    case op::Binary::LessOrEqual:
      return one - above_zero(site, a - b);
    case op::Binary::GreaterOrEqual:
      return one - above_zero(site, b - a);
    case op::Binary::Equal: {
      const Sum greater = above_zero(site, a - b);
      return one - greater - above_zero(site, b - a);
    }
    default:
      throw Unproved{site.node.label + " is no sum of integers"};
  }
}

Sum derive(const op::Sum&, const Site& site) {
  Sum total;
  for (size_t i = 0; i < site.input_count(); ++i) total = total + site.sum(i);
  return total;
}

Sum derive(const op::Where&, const Site& site) {
  const Sum when_true = product(site, site.sum(0), site.sum(1));
  return when_true + product(site, Sum::fixed(Exacts(1)) - site.sum(0), site.sum(2));
}

}  // namespace exactq::prover
