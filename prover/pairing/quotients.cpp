#include "prover/pairing/quotients.hpp"

#include <ranges>

#include "prover/formula.hpp"
#include "prover/line.hpp"
#include "prover/pairing/exact_rounding.hpp"

namespace exactq::prover::pairing {
namespace {

bool is_rounded(const Atom& atom, atom::Rounded::Mode mode) {
  return atom.as<atom::Rounded>() != nullptr && atom.as<atom::Rounded>()->mode == mode;
}

// One channel of a Comparison.
struct Lines {
  std::vector<Range> ranges;
  Line rounded;
  std::vector<Line> floors;

  Rational first_value(const Line& line) const {
    Rational value = line.offset;
    for (size_t i = 0; i < ranges.size(); ++i) value += line.slopes[i] * ranges[i].low;
    return value;
  }

  std::optional<BigInt> base() const {
    plan::Formula::Channel formula{
        .base = round_to_integer(first_value(rounded), atom::Rounded::TiesToEven)};
    for (const Line& line : floors) {
      const BigInt divisor = line.denominator();
      plan::Quotient& quotient = formula.quotients.emplace_back(
          plan::Quotient{{}, BigInt(line.offset * divisor), divisor});
      for (const Rational& slope : line.slopes) quotient.factors.emplace_back(slope * divisor);
      formula.base -= round_to_integer(first_value(line), atom::Rounded::Down);
    }
    plan::Requantize::Channel right{.offset = rounded.offset};
    for (const Rational& slope : rounded.slopes) right.scales.push_back(slope);
    return channel_holds(right, formula, ranges) ? std::optional(formula.base) : std::nullopt;
  }

  // If all lines depend only on one sum of their integers, as after an interpolation.
  std::optional<Lines> on_one_integer() const {
    const BigInt denominator = rounded.denominator();
    BigInt common = 0;
    for (const Rational& slope : rounded.slopes) common = gcd(common, BigInt(slope * denominator));
    if (ranges.size() < 2 || common == 0) return std::nullopt;
    const Rational grain = Rational(common) / denominator;
    BigInt low = 0;
    BigInt high = 0;
    for (size_t i = 0; i < ranges.size(); ++i) {
      const BigInt weight(rounded.slopes[i] / grain);
      low += weight * (weight > 0 ? ranges[i].low : ranges[i].high);
      high += weight * (weight > 0 ? ranges[i].high : ranges[i].low);
    }
    if (low < -plan::kIntegerLimit || high > plan::kIntegerLimit) return std::nullopt;

    Lines simpler{{{low.get_si(), high.get_si()}}, {{grain}, rounded.offset}};
    const auto first =
        std::ranges::find_if(rounded.slopes, [](const Rational& x) { return x != 0; });
    for (const Line& line : floors) {
      const Rational ratio = line.slopes[first - rounded.slopes.begin()] / *first;
      const auto is_multiple = [&](const Rational& a, const Rational& b) { return a == b * ratio; };
      if (!std::ranges::equal(line.slopes, rounded.slopes, is_multiple)) return std::nullopt;
      simpler.floors.push_back({{grain * ratio}, line.offset});
    }
    return simpler;
  }
};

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
    Lines lines;
    for (const auto& term : rounded_.terms) {
      const Bounds& bounds = *algebra_[term.first].bounds;
      lines.ranges.push_back({round_to_integer(at(bounds.low), atom::Rounded::Down).get_si(),
                              round_to_integer(at(bounds.high), atom::Rounded::Down).get_si()});
    }
    const auto line_of = [&](const Sum& sum) {
      Line line{{}, at(sum.constant)};
      for (const auto& term : sum.terms) line.slopes.push_back(at(term.second));
      return line;
    };
    lines.rounded = line_of(rounded_);
    for (const Sum* sum : floors_) lines.floors.push_back(line_of(*sum));
    if (std::optional<BigInt> base = lines.base()) return base;
    const std::optional<Lines> simpler = lines.on_one_integer();
    return simpler ? simpler->base() : std::nullopt;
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
    if (!is_rounded(algebra[slot], atom::Rounded::Down)) continue;
    // Two divisions that are alike are one atom.
    floors.insert(floors.end(), is_all(coefficient, 2) ? 2 : is_all(coefficient, 1) ? 1 : 0, slot);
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
