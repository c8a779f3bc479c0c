#include "prover/pairing/elementwise.hpp"

#include <algorithm>
#include <cmath>

#include "prover/pairing/exact_rounding.hpp"

namespace exactq::prover::pairing {
namespace {

using MaybeSum = std::optional<Sum>;

Exacts larger(const Exacts& a, const Exacts& b) {
  return map_arrays<Rational>([](const Rational& x, const Rational& y) { return std::max(x, y); },
                              a, b);
}
Exacts negated(const Exacts& values) { return values * Exacts(-1); }
Exacts smaller(const Exacts& a, const Exacts& b) { return negated(larger(negated(a), negated(b))); }
bool is_never_above(const Exacts& a, const Exacts& b) {
  return is_all(larger(a + negated(b), {}), 0);
}

Bounds through_rising(const Bounds& bounds, auto function) {
  return {map_arrays<Rational>(function, bounds.low), map_arrays<Rational>(function, bounds.high)};
}

MaybeSum complement(const MaybeSum& truth) { return truth ? MaybeSum(number(1) - *truth) : truth; }

}  // namespace

Sum Elementwise::rounded(const Sum& x, atom::Rounded::Mode mode) {
  if (algebra_.is_whole(x)) return x;
  const Bounds before = bounds(x);
  if (mode == atom::Rounded::TowardZero && before.least() >= 0) mode = atom::Rounded::Down;
  // floor((floor(a) + n) / d) = floor((a + n) / d) for whole n and d, as in a carry between words.
  for (const auto& [slot, coefficient] : x.terms) {
    const auto* inner = algebra_[slot].as<atom::Rounded>();
    if (mode == atom::Rounded::Down && inner != nullptr && inner->mode == mode &&
        coefficient.is_scalar() && coefficient.values[0].get_num() == 1 &&
        algebra_.is_whole(x * inverse(coefficient))) {
      return rounded(normalized(x + (algebra_[slot].operands[0].sum - Sum::of(slot)) * coefficient),
                     mode);
    }
  }
  const auto round = [&](const Rational& value) { return Rational(round_to_integer(value, mode)); };
  return algebra_.add(
      {atom::Rounded{mode}, {{x, shape_}}, shape_, through_rising(before, round), true});
}

// One function gets one atom: it has no offset and no clamp inside, and its bounds are reached.
Sum Elementwise::clamped(const Sum& x, const Exacts& low, const Exacts& high) {
  const Bounds before = bounds(x);
  if (is_never_above(low, before.low) && is_never_above(before.high, high)) return normalized(x);
  if (x.constant.is_scalar() && !is_all(x.constant, 0)) {
    const Exacts back = negated(x.constant);
    return normalized(clamped({x.terms}, low + back, high + back) + Sum::fixed(x.constant));
  }
  const auto clamp = [&](const Exacts& values) {
    return compacted(smaller(larger(values, low), high));
  };
  const Bounds after{clamp(before.low), clamp(before.high)};
  if (const Atom* inner = algebra_.sole_atom(x);
      inner != nullptr && inner->as<atom::Clamped>() != nullptr)
    return clamped(inner->operands[0].sum, after.low, after.high);
  return algebra_.add({atom::Clamped{after.low, after.high},
                       {{x, shape_}},
                       shape_,
                       after,
                       algebra_.is_whole(x) && is_whole(after.low) && is_whole(after.high)});
}

Sum Elementwise::product(const Sum& a, const Sum& b) {
  if (b.terms.empty()) return normalized(a * b.constant);
  if (a.terms.empty()) return normalized(b * a.constant);
  if (b.terms[0].first < a.terms[0].first) return product(b, a);
  const Bounds left = bounds(a);
  const Bounds right = bounds(b);
  Bounds result{left.low * right.low, left.low * right.low};
  for (const Exacts& corner :
       {left.low * right.high, left.high * right.low, left.high * right.high})
    result = {smaller(result.low, corner), larger(result.high, corner)};
  return algebra_.add({atom::Multiplied{},
                       {{a, shape_}, {b, shape_}},
                       shape_,
                       std::move(result),
                       algebra_.is_whole(a) && algebra_.is_whole(b)});
}

Sum Elementwise::maximum(const Sum& a, const Sum& b) {
  if (b.terms.empty()) return clamped(a, b.constant, larger(Exacts(bounds(a).most()), b.constant));
  if (a.terms.empty()) return maximum(b, a);
  return normalized(a + positive_part(normalized(b - a)));
}

Sum Elementwise::minimum(const Sum& a, const Sum& b) {
  if (b.terms.empty())
    return clamped(a, smaller(Exacts(bounds(a).least()), b.constant), b.constant);
  if (a.terms.empty()) return minimum(b, a);
  return normalized(a - positive_part(normalized(a - b)));
}

MaybeSum Elementwise::looked_up(const Tensor& integers, const Sum& index) {
  if (!algebra_.is_whole(index) ||
      !bounds(index).is_within({-integers.size(), integers.size() - 1}))
    return std::nullopt;
  const std::vector<int64_t> entries = integers.integers();
  const auto [low, high] = std::ranges::minmax(entries);
  return algebra_.add(
      {atom::LookedUp{entries}, {{index, shape_}}, shape_, Bounds::of({low, high}), true});
}

MaybeSum Elementwise::rounded_to_float(const Sum& x, DataType type) {
  const FloatFormat format = format_of(type);
  const Bounds before = bounds(x);
  if (bit_width(type) <= 8 || before.magnitude() > format.max) return std::nullopt;
  const bool whole = algebra_.is_whole(x);
  if (whole && before.magnitude() <= std::ldexp(1.0, format.precision)) return x;
  const auto round = [&](const Rational& value) { return round_to_float(value, format); };
  return algebra_.add(
      {atom::RoundedToFloat{type}, {{x, shape_}}, shape_, through_rising(before, round), whole});
}

MaybeSum Elementwise::stored(const Sum& x, DataType type) {
  if (is_float(type)) return rounded_to_float(x, type);
  const Sum whole = rounded(x, atom::Rounded::TowardZero);
  const Range range = range_of(type);
  if (bounds(whole).is_within(range)) return whole;
  if (type == DataType::Bool) return std::nullopt;
  const Rational period = Rational(1) << bit_width(type);
  const Sum turns =
      rounded(normalized((whole - number(range.low)) * Exacts(1 / period)), atom::Rounded::Down);
  return normalized(whole - turns * Exacts(period));
}

Sum Elementwise::leaky(const Sum& x, const Sum& slope) {
  return positive_part(x) + product(minimum(x, {}), slope);
}

MaybeSum Elementwise::exceeds(const Sum& a, const Sum& b) {
  // Counted in whole units, a positive difference is at least 1.
  const Sum difference = normalized(a - b);
  const std::optional<Rational> units = algebra_.denominator(difference);
  if (!units) return std::nullopt;
  return clamped(difference * Exacts(*units), Exacts(0), Exacts(1));
}

MaybeSum Elementwise::formula(const op::Unary& op, const Sum& x) {
  switch (op.kind) {
    case op::Unary::Neg:
      return Sum() - x;
    case op::Unary::Abs:
      return leaky(x, number(-1));
    case op::Unary::Relu:
      return positive_part(x);
    case op::Unary::Floor:
      return rounded(x, atom::Rounded::Down);
    case op::Unary::Ceil:
      return Sum() - rounded(Sum() - x, atom::Rounded::Down);
    case op::Unary::RoundEven:
      return rounded(x, atom::Rounded::TiesToEven);
    case op::Unary::Not:
      return complement(x);
    default:
      return std::nullopt;
  }
}

MaybeSum Elementwise::formula(const op::Binary& op, const Sum& a, const Sum& b) {
  using enum op::Binary::Kind;
  switch (op.kind) {
    case Add:
      return a + b;
    case Sub:
      return a - b;
    case Mul:
    case And:
      return product(a, b);
    case Div:
      if (!b.terms.empty() || std::ranges::count(b.constant.values, 0) != 0) return std::nullopt;
      return a * inverse(b.constant);
    case Min:
      return minimum(a, b);
    case Max:
    case Or:
      return maximum(a, b);
    case Xor:
      return leaky(normalized(a - b), number(-1));
    case PRelu:
      return leaky(a, b);
    case Greater:
      return exceeds(a, b);
    case Less:
      return exceeds(b, a);
    case LessOrEqual:
      return complement(exceeds(a, b));
    case GreaterOrEqual:
      return complement(exceeds(b, a));
    case Equal: {
      const MaybeSum above = exceeds(a, b);
      return above ? complement(*above + exceeds(b, a).value()) : above;
    }
    case Pow:
      return std::nullopt;
  }
  return std::nullopt;
}

MaybeSum Elementwise::exact(const Operator& op, const std::vector<Sum>& in) {
  MaybeSum result;
  if (const auto* unary = std::get_if<op::Unary>(&op)) {
    result = formula(*unary, in[0]);
  } else if (const auto* binary = std::get_if<op::Binary>(&op)) {
    result = formula(*binary, in[0], in[1]);
  } else if (std::holds_alternative<op::Sum>(op)) {
    result.emplace();
    for (const Sum& each : in) result = *result + each;
  } else if (std::holds_alternative<op::Clip>(op)) {
    const bool is_fixed = in[1].terms.empty() && in[2].terms.empty();
    result = is_fixed ? clamped(in[0], smaller(in[1].constant, in[2].constant), in[2].constant)
                      : minimum(maximum(in[0], in[1]), in[2]);
  } else if (std::holds_alternative<op::Where>(op)) {
    const Sum change = normalized(in[1] - in[2]);
    result = change.terms.empty()
                 ? in[2] + product(in[0], change)
                 : product(in[0], in[1]) + product(normalized(number(1) - in[0]), in[2]);
  }
  return result ? MaybeSum(normalized(std::move(*result))) : result;
}

}  // namespace exactq::prover::pairing
