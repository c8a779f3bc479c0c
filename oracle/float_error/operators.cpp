#include "oracle/float_error/operators.hpp"

#include "oracle/ops/movement.hpp"

namespace exactq::oracle {

namespace {

template <Movement Op>
FloatResult bound(const Op& op, const FloatStep& in) {
  if (std::is_same_v<Op, op::Gather> && !std::ranges::all_of(in[1], &Interval::is_point))
    return {each_element(in, [](int64_t) { return Interval::unknown(); })};
  return {exactly(op, in), in.earlier_terms};
}

}  // namespace

FloatResult with_float_error(const FloatStep& step) {
  if (element_count(step.site.output().shape) == 0) return {};
  return std::visit([&](const auto& op) { return bound(op, step); }, step.site.node.op);
}

}  // namespace exactq::oracle
