#include "rewriter/lowering/factoring.hpp"

#include <algorithm>
#include <bit>
#include <numeric>

namespace exactq::rewriter {
namespace {

void include_in_divisor(Rational& divisor, const Rational& value) {
  divisor.get_num() = gcd(divisor.get_num(), value.get_num());
  divisor.get_den() = lcm(divisor.get_den(), value.get_den());
}

// The largest positive unit that is the same along `axes`, and of which every coefficient of the
// form is a whole multiple.
Field common_unit(const Form& form, const std::vector<int>& axes, size_t rank) {
  std::vector<const Field*> fields{&form.offset};
  for (const Term& term : form.terms) fields.push_back(&term.scale);
  Shape all(rank, 1);
  for (const Field* field : fields) all = broadcast(all, field->shape).value();
  check_field_size(all);

  Shape kept = all;
  for (const int axis : axes) kept[axis] = 1;
  Array unit(kept, std::vector<Rational>(element_count(kept)));
  for (int64_t i = 0; i < element_count(all); ++i) {
    Rational& divisor = unit.values[broadcast_index(i, kept, all)];
    for (const Field* field : fields) include_in_divisor(divisor, field->at(i, all));
  }
  std::ranges::replace(unit.values, Rational(0), Rational(1));
  return compacted(std::move(unit));
}

size_t most_bits(const Field& whole) {
  size_t bits = 0;
  for (const Rational& x : whole.values)
    bits = std::max(bits, mpz_sizeinbase(x.get_num_mpz_t(), 2));
  return bits;
}

// Bits `first` to `first + count` of each value's magnitude, with its sign.
Field digits(const Field& whole, size_t first, size_t count) {
  const auto cut = [&](const Rational& x) {
    BigInt digit;
    mpz_tdiv_q_2exp(digit.get_mpz_t(), x.get_num_mpz_t(), first);
    mpz_tdiv_r_2exp(digit.get_mpz_t(), digit.get_mpz_t(), count);
    return digit;
  };
  return compacted(map_fields<Rational>(cut, whole));
}

// `part` is one term or an offset.
Form cut_into_digits(PlanBuilder& steps, const Form& part, const Shape& shape,
                     const std::vector<int>& axes, int64_t magnitude) {
  const Field unit = common_unit(part, axes, shape.size());
  const Field whole = (part.is_constant() ? part.offset : part.terms[0].scale) * reciprocal(unit);
  const int64_t reach = part.is_constant() ? 1 : steps.range(part.terms[0].slot).magnitude();
  const auto room = static_cast<uint64_t>(magnitude / std::max<int64_t>(reach, 1));
  if (room < 1) throw Outgrown{};
  const size_t width = std::bit_width(room + 1) - 1;

  Form result;
  for (size_t first = 0; first < most_bits(whole); first += width) {
    const Field digit = digits(whole, first, width);
    const Form sum =
        part.is_constant() ? Form::constant(digit) : Form{{{digit, part.terms[0].slot}}};
    const Field weight(Rational(BigInt(1) << first));
    result = std::move(result) + Form::of(steps.whole_sum(sum, shape)) * (unit * weight);
  }
  return result;
}

Field take_uniform_offset(Form& form, const std::vector<int>& axes, size_t rank) {
  return varies_along(form.offset, axes, rank) ? Field() : std::exchange(form.offset, {});
}

}  // namespace

Field reciprocal(const Field& nonzero) {
  return map_fields<Rational>([](const Rational& x) { return Rational(1 / x); }, nonzero);
}

bool needs_factoring(const Form& form, const std::vector<int>& axes, size_t rank) {
  return !is_everywhere(form.offset, 0) || std::ranges::any_of(form.terms, [&](const Term& term) {
    return varies_along(term.scale, axes, rank);
  });
}

Form uniform_terms(PlanBuilder& steps, const Form& form, const Shape& shape,
                   const std::vector<int>& axes, int64_t magnitude) {
  Form result;
  for (const Term& term : form.terms) {
    if (varies_along(term.scale, axes, shape.size())) {
      result = std::move(result) + cut_into_digits(steps, {{term}}, shape, axes, magnitude);
    } else {
      const Slot slot = steps.whole_sum(Form::of(term.slot), shape);
      result = std::move(result) + Form{{{term.scale, slot}}};
    }
  }
  if (is_everywhere(form.offset, 0)) return result;
  return std::move(result) +
         cut_into_digits(steps, Form::constant(form.offset), shape, axes, magnitude);
}

Form uniform_form(PlanBuilder& steps, Form form, const Shape& shape, const std::vector<int>& axes,
                  int64_t magnitude) {
  Field offset = take_uniform_offset(form, axes, shape.size());
  return {uniform_terms(steps, form, shape, axes, magnitude).terms, std::move(offset)};
}

Form ordered_term(PlanBuilder& steps, const Form& form, const Shape& shape,
                  const std::vector<int>& axes) {
  Field unit = common_unit(form, axes, shape.size());
  const Slot slot = steps.whole_sum(form * reciprocal(unit), shape);
  return {{{std::move(unit), slot}}};
}

Form ordered_form(PlanBuilder& steps, Form form, const Shape& shape, const std::vector<int>& axes) {
  Field offset = take_uniform_offset(form, axes, shape.size());
  return {ordered_term(steps, form, shape, axes).terms, std::move(offset)};
}

}  // namespace exactq::rewriter
