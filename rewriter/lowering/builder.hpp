#pragma once

#include <optional>
#include <vector>

#include "rewriter/lowering/form.hpp"
#include "rewriter/plan/ranges.hpp"

namespace exactq::rewriter {

using plan::hull;

// Bounds on integers. Each throws Outgrown past plan::kIntegerLimit.
Range operator+(Range a, Range b);
Range operator*(Range a, Range b);

inline Range exactly(int64_t value) { return {value, value}; }

// Collects the steps of a plan. Asking twice for the same step gives the same slot.
class PlanBuilder {
 public:
  explicit PlanBuilder(const Graph& graph) : graph_(graph) {}

  const plan::Step& operator[](Slot slot) const { return steps_[slot]; }
  Range range(Slot slot) const { return steps_[slot].range; }

  Slot add(plan::Step step);
  Slot read(ValueId value);
  Slot constant(const Tensor& value);
  Slot shift(Slot slot, Array<int64_t> amount);
  Slot integer(Operator op, std::vector<Slot> operands, Shape shape, Range range);
  // The form must have whole coefficients.
  Slot whole_sum(const Form& form, const Shape& shape);
  Range range_of_whole(const Form& form) const;

  // The values of a slot that only rearranges or shifts a constant.
  std::optional<Field> known_values(Slot slot) const;

  void name(Slot enclosure, ValueId value) { steps_[enclosure].encloses = value; }
  void hint(NodeId node, const Form& form);
  void drop_hints(NodeId node);

  // The steps that `result` needs.
  plan::Plan finish(Slot result, DataType type) &&;

 private:
  const Graph& graph_;
  std::vector<plan::Step> steps_;
  std::vector<plan::Hint> hints_;
};

}  // namespace exactq::rewriter
