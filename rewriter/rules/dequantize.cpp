#include "rewriter/lowering/grid.hpp"
#include "rewriter/rules/rules.hpp"

namespace exactq::rewriter {

Slot centered_codes(Lowering& lowering, const Node& node, op::Granularity granularity) {
  Array<int64_t> amount = zero_points_of(lowering, node, granularity);
  for (int64_t& value : amount.values) value = -value;
  return lowering.steps.shift(lowering.steps.read(node.inputs[0]), std::move(amount));
}

MaybeForm rule(const op::Dequantize& dequantize, const Site& site) {
  Field scale = map_fields<Rational>([](double x) { return x; },
                                     scales_of(site.lowering, site.node, dequantize.granularity));
  return Form{
      {{std::move(scale), centered_codes(site.lowering, site.node, dequantize.granularity)}}};
}

}  // namespace exactq::rewriter
