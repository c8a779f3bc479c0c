#include "rewriter/lowering/ratio.hpp"

#include "rewriter/lowering/factoring.hpp"
#include "rewriter/lowering/requantize.hpp"

namespace exactq::rewriter {

std::optional<Slot> divided(Lowering& lowering, const Node& node, const Grid& grid) {
  if (node.op != Operator(op::Binary{op::Binary::Div})) return std::nullopt;
  const MaybeForm dividend = lowering.folded_form(node.inputs[0]);
  const MaybeForm& divisor = lowering.form(node.inputs[1]);
  if (!dividend || !divisor) return std::nullopt;
  PlanBuilder& steps = lowering.steps;
  const Shape& shape = lowering.shape(node.output);
  try {
    const Term whole = ordered_term(steps, *divisor, lowering.shape(node.inputs[1]), {}).terms[0];
    const auto target = [](const GridChannel& to) {
      return plan::Ratio::Channel{to.zero_point, to.clamp};
    };
    plan::Ratio ratio{map_arrays<plan::Ratio::Channel>(target, grid), whole.scale.copy()};

    int64_t farthest = 0;
    for (const GridChannel& to : grid.values) {
      farthest = std::max(farthest, (to.clamp + exactly(-to.zero_point)).magnitude());
    }
    const Range reach = exactly(steps.range(whole.slot).magnitude() + 1) *
                        Range{-2 * farthest - 2, 2 * farthest + 2};
    const Field factor =
        map_arrays<Rational>([](const GridChannel& to) { return 2 * to.factor; }, grid);
    const Form doubled = *dividend * (factor * reciprocal(whole.scale));
    std::vector<Slot> operands;
    for (const int side : {-1, 1}) {
      const Form beside = doubled + Form::constant(Field(Rational(side, 2)));
      operands.push_back(add_requantize(steps, beside, Grid(GridChannel{1, 0, reach}), shape));
    }
    operands.push_back(whole.slot);
    return steps.add({.action = std::move(ratio),
                      .operands = std::move(operands),
                      .shape = shape,
                      .range = range_of_codes(grid)});
  } catch (const Outgrown&) {
    return std::nullopt;
  }
}

}  // namespace exactq::rewriter
