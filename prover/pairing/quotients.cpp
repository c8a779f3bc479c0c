#include "prover/pairing/quotients.hpp"

#include <ranges>

#include "prover/formula.hpp"
#include "prover/pairing/exact_rounding.hpp"

namespace exactq::prover::pairing {
namespace {

bool is_rounded(const Atom& atom, atom::Rounded::Mode mode) {
  return atom.as<atom::Rounded>() != nullptr && atom.as<atom::Rounded>()->mode == mode;
}

// Compares floors with a rounding to nearest, all of them sums of the same integers.
class Comparison {
 public:
  Comparison(const Algebra& algebra, const Sum& rounded, const std::vector<Slot>& floors)
      : algebra_(algebra), rounded_(rounded) {
    for (const Slot slot : floors) floors_.push_back(&algebra[slot].operands[0].sum);
  }

  // The rounding less the floors, if that is the same for all values.
  std::optional<Exacts> difference() {
    const auto slot_of = [](const auto& term) { return term.first; };
    for (const Sum* sum : floors_) {
      if (!std::ranges::equal(sum->terms, rounded_.terms, {}, slot_of, slot_of))
        return std::nullopt;
      include_channels(*sum, channels_);
    }
    include_channels(rounded_, channels_);
    for (const auto& [slot, coefficient] : rounded_.terms) {
      const Atom& operand = algebra_[slot];
      if (!operand.is_whole ||
          !operand.bounds->is_within({-plan::kIntegerLimit, plan::kIntegerLimit}))
        return std::nullopt;
      include_channels(*operand.bounds, channels_);
    }
    Exacts bases(channels_, {});
    for (int64_t channel = 0; channel < element_count(channels_); ++channel) {
      const std::optional<BigInt> base = base_of(channel);
      if (!base) return std::nullopt;
      bases.values.emplace_back(*base);
    }
    return bases;
  }

 private:
  std::optional<BigInt> base_of(int64_t channel) const {
    const auto at = [&](const Exacts& values) -> const Rational& {
      return values.at(channel, channels_);
    };
    std::vector<Range> ranges;
    plan::Requantize::Channel right{.offset = at(rounded_.constant)};
    for (const auto& [slot, coefficient] : rounded_.terms) {
      const Bounds& bounds = *algebra_[slot].bounds;
      ranges.push_back({round_to_integer(at(bounds.low), atom::Rounded::Down).get_si(),
                        round_to_integer(at(bounds.high), atom::Rounded::Down).get_si()});
      right.scales.push_back(at(coefficient));
    }
    const auto first_value = [&](const Sum& sum) {
      Rational value = at(sum.constant);
      for (size_t i = 0; i < ranges.size(); ++i) value += at(sum.terms[i].second) * ranges[i].low;
      return value;
    };

    plan::Formula::Channel formula{
        .base = round_to_integer(first_value(rounded_), atom::Rounded::TiesToEven)};
    for (const Sum* sum : floors_) {
      BigInt divisor = at(sum->constant).get_den();
      for (const auto& term : sum->terms) divisor = lcm(divisor, at(term.second).get_den());
      const auto numerator = [&](const Exacts& values) { return BigInt(at(values) * divisor); };
      plan::Quotient& quotient =
          formula.quotients.emplace_back(plan::Quotient{{}, numerator(sum->constant), divisor});
      for (const auto& term : sum->terms) quotient.factors.push_back(numerator(term.second));
      formula.base -= round_to_integer(first_value(*sum), atom::Rounded::Down);
    }
    return channel_holds(right, formula, ranges) ? std::optional(formula.base) : std::nullopt;
  }

  const Algebra& algebra_;
  const Sum& rounded_;
  std::vector<const Sum*> floors_;
  Shape channels_;
};

}  // namespace

Sum with_roundings_recognized(const Algebra& algebra, const Sum& sum) {
  std::vector<Slot> floors;
  for (const auto& [slot, coefficient] : sum.terms) {
    if (is_rounded(algebra[slot], atom::Rounded::Down) && is_all(coefficient, 1))
      floors.push_back(slot);
  }
  if (floors.empty() || floors.size() > 2) return sum;
  const Sum& dividend = algebra[floors[0]].operands[0].sum;
  if (dividend.terms.empty()) return sum;
  for (const Slot known : algebra.readers(dividend.terms.back().first) | std::views::reverse) {
    if (!is_rounded(algebra[known], atom::Rounded::TiesToEven)) continue;
    if (const auto base =
            Comparison(algebra, algebra[known].operands[0].sum, floors).difference()) {
      Sum result = sum + Sum::of(known) - Sum::fixed(*base);
      for (const Slot slot : floors) result.add(slot, Exacts(-1));
      return normalized(std::move(result));
    }
  }
  return sum;
}

}  // namespace exactq::prover::pairing
