#include "prover/pairing/circuit.hpp"

#include <set>

#include "prover/pairing/exact_rounding.hpp"

namespace exactq::prover::pairing {
namespace {

bool is_variable(const Atom& atom) {
  return atom.as<atom::Rounded>() == nullptr && atom.as<atom::RoundedToFloat>() == nullptr &&
         atom.as<atom::Clamped>() == nullptr && atom.as<atom::LookedUp>() == nullptr &&
         atom.as<atom::Stepped>() == nullptr && atom.as<atom::Multiplied>() == nullptr;
}

std::set<Slot, std::greater<>> atoms_below(const Algebra& algebra, const Sum& sum) {
  std::set<Slot, std::greater<>> slots;
  for (const auto& term : sum.terms) slots.insert(term.first);
  for (const Slot slot : slots) {
    if (is_variable(algebra[slot])) continue;
    for (const Term& operand : algebra[slot].operands) {
      for (const auto& term : operand.sum.terms) slots.insert(term.first);
    }
  }
  return slots;
}

void scale_up(Circuit::Line& line, const BigInt& denominator) {
  const BigInt factor = denominator / line.denominator;
  for (auto& term : line.terms) term.second *= factor;
  line.constant *= factor;
  line.denominator = denominator;
}

Circuit::Interval entries_within(const std::vector<int64_t>& entries, const Circuit::Line& index) {
  // The index is known to be in range, even where its interval is not.
  const int64_t count = std::ssize(entries);
  const auto place = [&](const BigInt& end) {
    return std::clamp<BigInt>(end / index.denominator, -count, count - 1).get_si();
  };
  Range found{INT64_MAX, INT64_MIN};
  for (int64_t i = place(index.numerator.low), last = place(index.numerator.high); i <= last; ++i) {
    const int64_t entry = entries[i < 0 ? i + count : i];
    found = {std::min(found.low, entry), std::max(found.high, entry)};
  }
  return {found.low, found.high};
}

}  // namespace

Circuit::Circuit(const Algebra& algebra, const Sum& first_sum, const Sum& second_sum)
    : sums_{first_sum, second_sum, normalized(second_sum - first_sum)} {
  const auto of_first = atoms_below(algebra, first_sum);
  const auto of_second = atoms_below(algebra, second_sum);
  std::set<std::pair<bool, Slot>> ordered;
  for (const auto* slots : {&of_first, &of_second}) {
    for (const Slot slot : *slots) ordered.emplace(!is_variable(algebra[slot]), slot);
  }
  for (const auto& [is_computed, slot] : ordered) {
    const Atom& atom = algebra[slot];
    require(atom.bounds && (is_computed || atom.is_whole), "they differ in float operators");
    places_[slot] = gates.size();
    gates.push_back({slot, &atom, of_first.contains(slot) && of_second.contains(slot)});
    variables += is_computed ? 0 : 1;
    if (!is_computed || atom.as<atom::Clamped>() != nullptr)
      include_channels(*atom.bounds, channels_);
    for (size_t i = 0; is_computed && i < atom.operands.size(); ++i)
      include_channels(atom.operands[i].sum, channels_);
  }
  for (const Sum& sum : sums_) include_channels(sum, channels_);
}

Circuit::Line Circuit::line_of(const Sum& sum, int64_t channel) const {
  const Rational& constant = sum.constant.at(channel, channels_);
  Line line{.denominator = constant.get_den()};
  std::vector<Rational> factors;
  for (const auto& [slot, coefficient] : sum.terms) {
    factors.emplace_back(coefficient.at(channel, channels_) / gates[places_.at(slot)].unit);
    line.denominator = lcm(line.denominator, factors.back().get_den());
  }
  for (size_t i = 0; i < factors.size(); ++i) {
    if (factors[i] != 0)
      line.terms.emplace_back(places_.at(sum.terms[i].first), factors[i] * line.denominator);
  }
  line.constant = constant * line.denominator;
  return line;
}

void Circuit::select(int64_t channel) {
  const auto at = [&](const Exacts& values) -> const Rational& {
    return values.at(channel, channels_);
  };
  for (size_t i = 0; i < gates.size(); ++i) {
    Gate& gate = gates[i];
    const Atom& atom = *gate.atom;
    gate.unit = 1;
    if (i < variables) {
      gate.value = {round_to_integer(at(atom.bounds->low), atom::Rounded::Down),
                    round_to_integer(at(atom.bounds->high), atom::Rounded::Down)};
      continue;
    }
    gate.operands.clear();
    for (const Term& operand : atom.operands)
      gate.operands.push_back(line_of(operand.sum, channel));
    if (const auto* clamp = atom.as<atom::Clamped>()) {
      gate.unit = lcm(gate.operands[0].denominator,
                      lcm(at(clamp->low).get_den(), at(clamp->high).get_den()));
      scale_up(gate.operands[0], gate.unit);
      gate.clamp = {BigInt(at(clamp->low) * gate.unit), BigInt(at(clamp->high) * gate.unit)};
    } else if (const auto* to_float = atom.as<atom::RoundedToFloat>()) {
      // A value that is not zero is at least one over its denominator. Tables and staircases take
      // a whole atom's integer for its value.
      if (!atom.is_whole)
        gate.unit =
            spacing_at(1 / Rational(gate.operands[0].denominator), format_of(to_float->type))
                .get_den();
    } else if (atom.as<atom::Multiplied>() != nullptr) {
      gate.unit = gate.operands[0].denominator * gate.operands[1].denominator;
    }
  }
  first = line_of(sums_[0], channel);
  second = line_of(sums_[1], channel);
  difference = line_of(sums_[2], channel);
}

void Circuit::evaluate(Line& line) const {
  auto& [low, high] = line.numerator;
  low = line.constant;
  high = line.constant;
  for (const auto& [gate, factor] : line.terms) {
    const Interval& value = gates[gate].value;
    const bool rises = sgn(factor) > 0;
    mpz_addmul(low.get_mpz_t(), factor.get_mpz_t(), (rises ? value.low : value.high).get_mpz_t());
    mpz_addmul(high.get_mpz_t(), factor.get_mpz_t(), (rises ? value.high : value.low).get_mpz_t());
  }
}

void Circuit::evaluate(Gate& gate) const {
  for (Line& operand : gate.operands) evaluate(operand);
  const Line& x = gate.operands[0];
  if (const auto* table = gate.atom->as<atom::LookedUp>()) {
    gate.value = entries_within(table->entries, x);
    return;
  }
  if (const auto* stepped = gate.atom->as<atom::Stepped>()) {
    const atom::Stepped::Row& row = stepped->rows[gate.operands[1].constant.get_si()];
    const auto [low, high] =
        std::minmax_element(row.levels.begin() + row.place_of(x.numerator.low),
                            row.levels.begin() + row.place_of(x.numerator.high) + 1);
    gate.value = {*low, *high};
    return;
  }
  if (gate.atom->as<atom::Multiplied>() != nullptr) {
    const auto& [a, b] = std::tie(x.numerator, gate.operands[1].numerator);
    const auto [low, high] =
        std::minmax<BigInt>({a.low * b.low, a.low * b.high, a.high * b.low, a.high * b.high});
    gate.value = {low, high};
    return;
  }
  // The rest never fall, so they take ends to ends.
  for (const auto end : {&Interval::low, &Interval::high}) {
    if (const auto* rounded = gate.atom->as<atom::Rounded>()) {
      round_quotient(gate.value.*end, x.numerator.*end, x.denominator, rounded->mode);
    } else if (const auto* to_float = gate.atom->as<atom::RoundedToFloat>()) {
      gate.value.*end =
          round_to_float(Rational(x.numerator.*end) / x.denominator, format_of(to_float->type)) *
          gate.unit;
    } else {
      gate.value.*end = std::clamp(x.numerator.*end, gate.clamp.low, gate.clamp.high);
    }
  }
}

void Circuit::evaluate() {
  for (size_t i = variables; i < gates.size(); ++i) evaluate(gates[i]);
  evaluate(difference);
}

}  // namespace exactq::prover::pairing
