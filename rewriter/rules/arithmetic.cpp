#include <algorithm>

#include "rewriter/lowering/factoring.hpp"
#include "rewriter/lowering/products.hpp"
#include "rewriter/rules/rules.hpp"

namespace exactq::rewriter {
namespace {

MaybeForm divide(const Site& site, const Form& a, const Form& b) {
  // The Div of integers truncates.
  if (!b.is_constant() || is_integer(site.lowering.graph.values[site.node.output].type) ||
      std::ranges::count(b.offset.values, 0) != 0) {
    return std::nullopt;
  }
  site.stated(b);
  return a * reciprocal(b.offset);
}

MaybeForm power(const Site& site, const Form& base, const Form& exponent) {
  if (!exponent.is_constant()) return std::nullopt;
  constexpr int kHighestPower = 4;
  for (int degree = 1; degree <= kHighestPower; ++degree) {
    if (!is_everywhere(exponent.offset, degree)) continue;
    site.stated(exponent);
    Form product = base;
    while (--degree > 0) product = multiply(site, product, base);
    return product;
  }
  return std::nullopt;
}

// Min, Max and PRelu, through max(x, 0).
MaybeForm bend(op::Binary::Kind kind, const Site& site, const Form& a, const Form& b) {
  const MaybeForm positive = positive_part(site, kind == op::Binary::PRelu ? a : a - b);
  if (!positive) return std::nullopt;
  if (kind == op::Binary::PRelu) return *positive + multiply(site, a - *positive, b);
  return kind == op::Binary::Max ? b + *positive : a - *positive;
}

Form compare(op::Binary::Kind kind, const Site& site, const Form& difference) {
  using enum op::Binary::Kind;
  if (kind == Greater) return is_positive(site, difference);
  if (kind == Less) return is_positive(site, -difference);
  Form holds = Form::constant(Field(1));
  if (kind != GreaterOrEqual) holds = holds - is_positive(site, difference);
  if (kind != LessOrEqual) holds = holds - is_positive(site, -difference);
  return holds;
}

}  // namespace

MaybeForm rule(const op::Binary& binary, const Site& site) {
  using enum op::Binary::Kind;
  MaybeForm a = site.folded_form(0);
  const MaybeForm b = a ? site.folded_form(1) : std::nullopt;
  if (!b) return std::nullopt;
  switch (binary.kind) {
    case Add:
      return std::move(*a) + *b;
    case Sub:
      return std::move(*a) - *b;
    case Mul:
      return multiply(site, *a, *b);
    case Div:
      return divide(site, *a, *b);
    case Pow:
      return power(site, *a, *b);
    case Min:
    case Max:
    case PRelu:
      return bend(binary.kind, site, *a, *b);
    case Equal:
    case Less:
    case LessOrEqual:
    case Greater:
    case GreaterOrEqual:
      return compare(binary.kind, site, *a - *b);
    case And:
    case Or:
    case Xor:
      break;
  }
  return std::nullopt;
}

MaybeForm rule(const op::Sum&, const Site& site) {
  Form sum;
  for (size_t i = 0; i < site.input_count(); ++i) {
    const MaybeForm part = site.folded_form(i);
    if (!part) return std::nullopt;
    sum = std::move(sum) + *part;
  }
  return sum;
}

MaybeForm rule(const op::Where&, const Site& site) {
  const MaybeForm chosen = site.folded_form(1);
  const MaybeForm other = site.folded_form(2);
  if (!site.form(0) || !chosen || !other) return std::nullopt;
  // As a difference, a huge fill would cancel against itself, and spoil the estimate.
  const Form& condition = *site.form(0);
  const Form negation =
      Form::of(site.steps.whole_sum(Form::constant(Field(1)) - condition, site.input_shape(0)));
  Form sum = multiply(site, condition, *chosen);
  return std::move(sum) + multiply(site, negation, *other);
}

}  // namespace exactq::rewriter
