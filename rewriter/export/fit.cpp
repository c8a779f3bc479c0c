#include "rewriter/export/fit.hpp"

#include <algorithm>

namespace exactq::exporter {
namespace {

using plan::Formula;
using plan::Quotient;
using Ranges = std::vector<Range>;

BigInt divide_down(const BigInt& a, const BigInt& b) {
  BigInt result;
  mpz_fdiv_q(result.get_mpz_t(), a.get_mpz_t(), b.get_mpz_t());
  return result;
}

BigInt divide_up(const BigInt& a, const BigInt& b) { return -divide_down(-a, b); }
BigInt modulo(const BigInt& a, const BigInt& b) { return a - divide_down(a, b) * b; }

BigInt common_divisor(const Quotient& line) {
  BigInt common = line.divisor;
  for (const BigInt& factor : line.factors) common = gcd(common, factor);
  return common;
}

Quotient in_lowest_terms(Quotient line) {
  const BigInt common = common_divisor(line);
  for (BigInt& factor : line.factors) factor /= common;
  return {std::move(line.factors), divide_down(line.offset, common), line.divisor / common};
}

// floor(v + 1/2), with an even divisor.
Quotient rounding_ties_up(const plan::Requantize::Channel& channel) {
  BigInt divisor = lcm(BigInt(2), channel.offset.get_den());
  for (const Rational& scale : channel.scales) divisor = lcm(divisor, scale.get_den());
  const auto whole = [&](const Rational& x) -> BigInt {
    return divisor / x.get_den() * x.get_num();
  };
  Quotient line{{}, whole(channel.offset) + divisor / 2, divisor};
  for (const Rational& scale : channel.scales) line.factors.push_back(whole(scale));
  return line;
}

// round_ties_to_even(v) = floor((v + 1/2) / 2) + ceil((v - 1/2) / 2).
std::vector<Quotient> rounding_ties_to_even(const Quotient& up) {
  return {{up.factors, up.offset, 2 * up.divisor},
          {up.factors, up.offset + up.divisor - 1, 2 * up.divisor}};
}

// A fraction beside the slope of a line, and its distance, as |factor * run - divisor * rise|.
struct Neighbour {
  BigInt rise;
  BigInt run;
  BigInt distance;

  void move_towards(const Neighbour& other, const BigInt& times) {
    rise += times * other.rise;
    run += times * other.run;
    distance -= times * other.distance;
  }
};

// The nearest fractions on both sides of a slope, on the way down the Stern-Brocot tree.
struct Bracket {
  Neighbour below;
  Neighbour above;

  explicit Bracket(const Quotient& line)
      : below{divide_down(line.factors[0], line.divisor), 1, modulo(line.factors[0], line.divisor)},
        above{below.rise + 1, 1, line.divisor - below.distance} {}

  // Whether the next fraction has a run of at most `length`, and is not the slope itself.
  bool can_narrow(const BigInt& length) const {
    return below.distance != 0 && below.distance != above.distance &&
           below.run + above.run <= length;
  }

  // Moves the farther side, but `above` no further than it takes to come within `enough`.
  void narrow(const BigInt& length, const BigInt& enough) {
    const bool moves_above = above.distance > below.distance;
    Neighbour& far = moves_above ? above : below;
    const Neighbour& near = moves_above ? below : above;
    BigInt times =
        std::min<BigInt>((far.distance - 1) / near.distance, (length - far.run) / near.run);
    if (moves_above) times = std::min(times, divide_up(far.distance - enough, near.distance));
    far.move_towards(near, times);
  }
};

// Where in `range` a line of one operand has its least remainder. A step of above.run lowers the
// remainder by above.distance, and no shorter step lowers it by less.
BigInt nearest_point(const Quotient& line, Range range) {
  BigInt point = range.low;
  BigInt remainder = modulo(line.factors[0] * point + line.offset, line.divisor);
  for (Bracket bracket(line);; bracket.narrow(range.high - point, remainder)) {
    const Neighbour& step = bracket.above;
    const BigInt times =
        std::min<BigInt>(remainder / step.distance, (range.high - point) / step.run);
    point += times * step.run;
    remainder -= times * step.distance;
    if (remainder >= step.distance || !bracket.can_narrow(range.high - point)) return point;
  }
}

// The same steps from small numbers. The line is lowered until it meets a lattice point, and then
// turned about that point. It passes no other while its slope stays between the same two fractions
// whose run fits the range.
Quotient simplified(const Quotient& line, Range range) {
  const BigInt length = range.high - range.low;
  if (line.divisor <= length + 1) return line;
  Bracket bracket(line);
  while (bracket.can_narrow(length)) bracket.narrow(length, 0);
  const BigInt rise = bracket.below.rise + bracket.above.rise;
  const BigInt run = bracket.below.run + bracket.above.run;
  const BigInt point = nearest_point(line, range);
  const BigInt height = divide_down(line.factors[0] * point + line.offset, line.divisor);
  return {{rise}, height * run - rise * point, run};
}

bool can_tie(const Quotient& up, const Ranges& ranges) {
  if (up.offset % common_divisor(up) != 0) return false;
  return ranges.size() != 1 ||
         (up.factors[0] * nearest_point(up, ranges[0]) + up.offset) % up.divisor == 0;
}

// The exact quotients of every channel, in numbers of any size.
Formula exact_formula(const plan::Requantize& step, const Ranges& ranges) {
  const auto channel_of = [](const plan::Requantize::Channel& channel) {
    return Formula::Channel{{rounding_ties_up(channel)}, channel.zero_point, channel.clamp};
  };
  Formula formula{map_arrays<Formula::Channel>(channel_of, step.channels)};
  const bool has_ties = std::ranges::any_of(formula.channels.values, [&](const auto& channel) {
    return can_tie(channel.quotients[0], ranges);
  });
  for (Formula::Channel& channel : formula.channels.values) {
    if (has_ties) channel.quotients = rounding_ties_to_even(channel.quotients[0]);
    for (Quotient& line : channel.quotients) line = in_lowest_terms(std::move(line));
  }
  return formula;
}

// ONNX's Div truncates, so whole divisors are moved into the base until no numerator is negative.
// False if the numbers are too large.
bool fit_one_word(Formula::Channel& channel, const Ranges& ranges) {
  const BigInt limit = BigInt(1) << 61;
  for (Quotient& line : channel.quotients) {
    if (ranges.size() == 1) line = simplified(line, ranges[0]);
    BigInt least = line.offset;
    BigInt reach = 0;
    for (size_t i = 0; i < ranges.size(); ++i) {
      least += line.factors[i] * (line.factors[i] > 0 ? ranges[i].low : ranges[i].high);
      reach += abs(line.factors[i]) * std::max<int64_t>(ranges[i].magnitude(), 1);
    }
    const BigInt lowest_code = divide_down(least, line.divisor);
    line.offset -= lowest_code * line.divisor;
    channel.base += lowest_code;
    if (reach + abs(line.offset) > limit || line.divisor > limit) return false;
  }
  return abs(channel.base) <= limit;
}

// The line's values are multiples of 1 / divisor, so one that lies above it by less than that has
// the same floor. Each coefficient is rounded up, for operands counted from their lowest values.
Quotient in_fixed_point(const Quotient& line, const Ranges& ranges, const BigInt& one) {
  Quotient result{{}, 0, one};
  BigInt at_lowest = line.offset;
  for (size_t i = 0; i < ranges.size(); ++i) {
    result.factors.push_back(divide_up(line.factors[i] * one, line.divisor));
    result.offset -= result.factors[i] * ranges[i].low;
    at_lowest += line.factors[i] * ranges[i].low;
  }
  result.offset += divide_up(at_lowest * one, line.divisor);
  return result;
}

Formula in_several_words(Formula formula, const Ranges& ranges) {
  BigInt roundings = 1;
  for (const Range range : ranges) roundings += range.high - range.low;
  BigInt divisor = 1;
  for (const Formula::Channel& channel : formula.channels.values) {
    for (const Quotient& line : channel.quotients) divisor = std::max(divisor, line.divisor);
  }
  const BigInt one = BigInt(1) << mpz_sizeinbase(BigInt(divisor * roundings).get_mpz_t(), 2);
  for (Formula::Channel& channel : formula.channels.values) {
    for (Quotient& line : channel.quotients) line = in_fixed_point(line, ranges, one);
  }
  formula.fits_one_word = false;
  return formula;
}

}  // namespace

Formula fit_formula(const plan::Requantize& step, const Ranges& ranges) {
  const Formula exact = exact_formula(step, ranges);
  Formula small = exact;
  const bool fits = std::ranges::all_of(
      small.channels.values, [&](Formula::Channel& each) { return fit_one_word(each, ranges); });
  return fits ? small : in_several_words(exact, ranges);
}

}  // namespace exactq::exporter
