#include "prover/formula.hpp"

#include <algorithm>

#include "prover/line.hpp"
#include "prover/rounding.hpp"

// Shows that two linear functions have the same floor everywhere, by counting and by bounds. How
// the formula was found plays no part.
namespace exactq::prover {
namespace {

using Ranges = std::vector<Range>;

Line operator-(Line a, const Line& b) {
  for (size_t i = 0; i < a.slopes.size(); ++i) a.slopes[i] -= b.slopes[i];
  a.offset -= b.offset;
  return a;
}

Line operator/(Line line, const Rational& divisor) {
  for (Rational& slope : line.slopes) slope /= divisor;
  line.offset /= divisor;
  return line;
}

Line line_of(const plan::Quotient& quotient) {
  return Line{{quotient.factors.begin(), quotient.factors.end()}, quotient.offset} /
         quotient.divisor;
}

// The sum of floor((rise * i + start) / run) for i below `count`: the lattice points under a line.
// Counting them by rows instead of columns swaps rise and run, as in Euclid's algorithm.
BigInt points_under(BigInt count, BigInt rise, BigInt start, BigInt run) {
  BigInt total = 0;
  BigInt whole;
  while (count > 0) {
    mpz_fdiv_qr(whole.get_mpz_t(), rise.get_mpz_t(), rise.get_mpz_t(), run.get_mpz_t());
    total += whole * count * (count - 1) / 2;
    mpz_fdiv_qr(whole.get_mpz_t(), start.get_mpz_t(), start.get_mpz_t(), run.get_mpz_t());
    total += whole * count;
    start += rise * count;
    mpz_fdiv_qr(count.get_mpz_t(), start.get_mpz_t(), start.get_mpz_t(), run.get_mpz_t());
    std::swap(rise, run);
  }
  return total;
}

// Over the operands from `first` up to, not including, `end`.
BigInt sum_of_floors(const Line& line, const BigInt& first, const BigInt& end) {
  const BigInt run = line.denominator();
  const Rational rise = line.slopes[0] * run;
  const Rational start = rise * first + line.offset * run;
  return points_under(end - first, rise.get_num(), start.get_num(), run);
}

// The lowest line of the same slopes that has the same floors.
Line lowered_to_grain(Line line) {
  const BigInt grains = Line{line.slopes, 0}.denominator();
  line.offset = Rational(floor_of(line.offset * grains)) / grains;
  return line;
}

bool same_floors(const Line& exact, const Line& fitted, const Ranges& ranges) {
  const Line right = lowered_to_grain(exact);
  // (1) A value less than one grain above a multiple of the grain has that multiple's floor.
  const Line excess = fitted - right;
  if (excess.least(ranges) >= 0 && excess.most(ranges) * right.denominator() < 1) return true;
  if (ranges.size() != 1) return false;
  // (2) On each side of their crossing one line is never below the other, so there the floors are
  //     all equal if their sums are.
  const BigInt first = ranges[0].low;
  const BigInt end = ranges[0].high + 1;
  const BigInt crossing =
      excess.slopes[0] == 0
          ? first
          : std::clamp<BigInt>(floor_of(-excess.offset / excess.slopes[0]) + 1, first, end);
  return sum_of_floors(right, first, crossing) == sum_of_floors(fitted, first, crossing) &&
         sum_of_floors(right, crossing, end) == sum_of_floors(fitted, crossing, end);
}

// The line whose floor is the ceiling of this one.
Line for_ceiling(Line line) {
  line.offset += 1 - 1 / Rational(line.denominator());
  return line;
}

// Lines whose floors add up to round_ties_to_even(value); none if `count` lines cannot.
std::vector<Line> rounding_lines(const Line& value, size_t count, const Ranges& ranges) {
  const Line raised{value.slopes, value.offset + Rational(1, 2)};
  const Line lowered{value.slopes, value.offset - Rational(1, 2)};
  // An even code 2k is reached at 2k - 1/2, and an odd one only past 2k + 1/2.
  if (count == 2) return {raised / 2, for_ceiling(lowered / 2)};
  // Rounding ties up and rounding them down agree only where there is none.
  if (count == 1 && same_floors(raised, lowered_to_grain(for_ceiling(lowered)), ranges))
    return {raised};
  return {};
}

bool fits_one_word(const plan::Formula::Channel& channel, const Ranges& ranges) {
  BigInt total = abs(channel.base);
  for (const plan::Quotient& quotient : channel.quotients) {
    total += abs(quotient.offset);
    for (size_t i = 0; i < ranges.size(); ++i) {
      total += abs(quotient.factors[i]) * std::max<int64_t>(ranges[i].magnitude(), 1);
    }
    if (!quotient.divisor.fits_slong_p() || line_of(quotient).least(ranges) < 0) return false;
  }
  return total.fits_slong_p();
}

}  // namespace

bool channel_holds(const plan::Requantize::Channel& right, const plan::Formula::Channel& fitted,
                   const Ranges& ranges) {
  const std::vector<Line> lines =
      rounding_lines({right.scales, right.offset}, fitted.quotients.size(), ranges);
  BigInt base = right.zero_point;
  for (size_t i = 0; i < lines.size(); ++i) {
    const plan::Quotient& quotient = fitted.quotients[i];
    if (quotient.factors.size() != ranges.size() || quotient.divisor <= 0) return false;
    Line line = line_of(quotient);
    const BigInt left_to_base = floor_of(lines[i].first(ranges)) - floor_of(line.first(ranges));
    line.offset += left_to_base;
    base += left_to_base;
    if (!same_floors(lines[i], line, ranges)) return false;
  }
  return !lines.empty() && base == fitted.base && right.clamp == fitted.clamp;
}

bool formula_holds(const plan::Plan& plan, plan::Slot slot, const plan::Formula& formula) {
  const auto& right = std::get<plan::Requantize>(plan.steps[slot].action).channels;
  if (right.shape != formula.channels.shape) return false;
  Ranges ranges;
  for (const plan::Slot operand : plan.steps[slot].operands) {
    ranges.push_back(plan.steps[operand].range);
  }
  const auto& channels = formula.channels.values;
  const auto holds = [&](const plan::Requantize::Channel& exact,
                         const plan::Formula::Channel& fitted) {
    if (!channel_holds(exact, fitted, ranges) ||
        fitted.quotients.size() != channels[0].quotients.size()) {
      return false;
    }
    if (formula.fits_one_word) return fits_one_word(fitted, ranges);
    return std::ranges::all_of(fitted.quotients, [&](const plan::Quotient& quotient) {
      return quotient.divisor == channels[0].quotients[0].divisor &&
             mpz_popcount(quotient.divisor.get_mpz_t()) == 1;
    });
  };
  return std::ranges::equal(right.values, channels, holds);
}

}  // namespace exactq::prover
