#include "rewriter/lowering/grid.hpp"
#include "rewriter/rules/rules.hpp"

namespace exactq::rewriter {

MaybeForm rule(const op::Dequantize& dequantize, const Site& site) {
  const op::Granularity granularity = dequantize.granularity;
  // Spreading the blocks of a large matrix, only to find them too many, would take long.
  if (granularity.block_size > 0 && site.lowering.goal == Goal::Speed &&
      site.input_shape(1)[granularity.axis] > 1) {
    check_field_size(site.shape());
  }
  Field scale = map_fields<Rational>([](double x) { return x; },
                                     scales_of(site.lowering, site.node, granularity));
  Array<int64_t> amount = zero_points_of(site.lowering, site.node, granularity);
  for (int64_t& value : amount.values) value = -value;
  const Slot codes = site.steps.read(site.node.inputs[0]);
  return Form{{{std::move(scale), site.steps.shift(codes, std::move(amount))}}};
}

}  // namespace exactq::rewriter
