#include "prover/ratio.hpp"

namespace exactq::prover {

void check_ratio(Derivation& derivation, Slot slot, const Node& node, const Grid& grid) {
  const plan::Step& step = derivation.step(slot);
  const auto& ratio = std::get<plan::Ratio>(step.action);
  const auto same_target = [](const plan::Ratio::Channel& channel, const GridPoint& point) {
    return channel.zero_point == point.zero_point && channel.clamp == point.clamp;
  };
  require(std::ranges::count(map_arrays<uint8_t>(same_target, ratio.channels, grid).values, 0) == 0,
          "the plan rounds to another grid");

  // (1) The divisor is unit * d, so the code rounds t / 2d, with t = 2 * factor * dividend / unit.
  //     As the unit is positive, t has the sign of the infinity that a zero divisor gives.
  const Slot divisor = step.operands[2];
  require(is_positive(ratio.unit) &&
              derivation.same(derivation.sum(node.inputs[1]), Sum::of(divisor) * ratio.unit),
          "the plan divides by another value");
  const Exacts twice =
      map_arrays<Rational>([](const GridPoint& point) { return 2 * point.factor; }, grid);
  const Sum t = derivation.sum(node.inputs[0]) * (twice * inverse(ratio.unit));

  // (2) Rounded to even, t - 1/2 and t + 1/2 add up to 2t if t is whole, and else to its floor plus
  //     its ceiling. Half of that lies on the same side as t of every integer, and the code changes
  //     only at the integers (2k + 1) d.
  const Range reach = derivation.step(step.operands[0]).range;
  for (const size_t side : {0, 1}) {
    const plan::Step& rounding = derivation.step(step.operands[side]);
    const Sum beside = t + Sum::fixed(Exacts(Rational(side == 0 ? -1 : 1, 2)));
    require(std::holds_alternative<plan::Requantize>(rounding.action) &&
                compare_rounding(derivation, step.operands[side],
                                 derivation.in_terms_of(beside, rounding.operands),
                                 Grid(GridPoint{1, 0, reach}), 0)
                        .bound == 0,
            "the plan divides another value");
  }

  // (3) Where either rounding is clamped, both are a whole code past the last one.
  const BigInt largest = derivation.step(divisor).range.magnitude();
  for (const GridPoint& point : grid.values) {
    const Range codes{point.clamp.low - point.zero_point, point.clamp.high - point.zero_point};
    require(std::min(-reach.low, reach.high) >= 2 * largest * (codes.magnitude() + 1) + 2,
            "the plan clamps a dividend too early");
  }
}

}  // namespace exactq::prover
