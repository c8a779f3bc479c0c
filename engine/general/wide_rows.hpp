#pragma once

#include <optional>
#include <vector>

#include "engine/general/row_program.hpp"

namespace exactq::engine::general {

// The steps of a plan that normalize over the last axis. They are computed a row at a time in Wide
// numbers, starting from the values that earlier plans have left in `carried`.
class WideRows {
 public:
  // Nothing if the plan has no such steps. `constants` is as for Estimator.
  static std::optional<WideRows> match(const plan::Plan& plan,
                                       const std::vector<Operand>& constants,
                                       WeightProducts& products, Carried& carried,
                                       const Resources& resources);

  plan::Slot result() const { return result_; }
  const std::vector<plan::Slot>& inputs() const { return program_.inputs; }
  // Whether intervals would grow too wide, or have to repeat what is carried.
  bool is_essential() const { return is_essential_; }

  // These take the carried values that they start from, and leave others in their place. Nothing if
  // some value is infinite, or may have no meaning.
  std::optional<Enclosure> enclose(const std::vector<Enclosure>& inputs) const;
  std::optional<Estimator::Result> round(
      const std::vector<Enclosure>& inputs) const;  // To float32.

 private:
  class Pass;

  const Resources* resources_ = nullptr;
  Carried* carried_ = nullptr;
  RowProgram program_;
  plan::Slot result_ = 0;
  Shape shape_;
  bool is_essential_ = false;
};

}  // namespace exactq::engine::general
