#pragma once

#include "engine/general/formula.hpp"
#include "engine/general/wide_rows.hpp"

namespace exactq::engine::general {

// A plan that ends in a decision on enclosures.
struct Decision {
  const plan::Plan& plan;
  const std::vector<Operand>& constants;  // As for Estimator.
  plan::Slot slot;  // What the last step takes first. For a Decide, it may also be what that is a
                    // movement of.
};

// Carries out a plan's enclosures as intervals, and then its last step. The steps of `wide`, if
// that is not null, are left to it.
class IntervalPlan {
 public:
  IntervalPlan(const Decision& decision, const WideRows* wide, WeightProducts& products,
               const Resources& resources);

  bool reads(plan::Slot slot) const { return is_read_[slot]; }
  // Null unless the slot is a constant. Only one that a varying step takes keeps its value.
  const Enclosure* value_of(plan::Slot slot) const;

  std::optional<Estimator::Result> run(const std::vector<Operand>& slots) const;

 private:
  using Id = Formula::Id;

  void finish(Id value, const plan::Decide& decide);
  std::optional<Estimator::Result> rank(const std::vector<Operand>& slots) const;
  std::optional<Estimator::Result> decide(const std::vector<Operand>& slots) const;
  std::optional<int64_t> round(real::Intervals x, real::Values<double> zero_point, double* out,
                               int32_t* open, int64_t count) const;

  const Resources& resources_;
  Formula formula_;
  DataType type_;
  Shape shape_;
  std::vector<bool> is_read_;
  std::vector<Id> ids_;  // By slot.
  const Operator* ranking_ = nullptr;
  const WideRows* rounds_itself_ = nullptr;
};

}  // namespace exactq::engine::general
