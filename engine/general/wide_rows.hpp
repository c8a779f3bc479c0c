#pragma once

#include <optional>
#include <vector>

#include "engine/general/enclosure.hpp"

namespace exactq::engine::general {

// The steps of a plan that run through several normalizations over the last axis, where intervals
// would grow too wide. They are computed a row at a time in Wide numbers, starting from the values
// that earlier plans have left in `carried`.
class WideRows {
 public:
  // Nothing if the plan has no such steps. `constants` is as for Estimator.
  static std::optional<WideRows> match(const plan::Plan& plan,
                                       const std::vector<Operand>& constants, Carried& carried,
                                       const real::Kernels& kernels);

  plan::Slot result() const { return result_; }
  const std::vector<plan::Slot>& inputs() const { return inputs_; }
  // Whether the rest of the plan can do without the slot.
  bool replaces(plan::Slot slot) const { return !is_wanted_[slot]; }

  // Takes the carried values that it starts from, and leaves its result in their place. Nothing if
  // some value is infinite, or may have no meaning.
  std::optional<Enclosure> run(const std::vector<Enclosure>& inputs) const;

 private:
  class Builder;
  class Pass;

  struct Input {
    size_t index;
  };
  struct Computed {
    real::WideOperation operation;
    int left;
    int right;
    int64_t count;
  };
  // `width` values for each row. The ValueId is that of a carried value.
  struct Node {
    std::variant<Input, ValueId, WideTensor, Computed> source;
    int64_t width;
  };

  const real::Kernels* kernels_ = nullptr;
  Carried* carried_ = nullptr;
  std::vector<Node> nodes_;
  std::vector<plan::Slot> inputs_;
  std::vector<bool> is_wanted_;
  plan::Slot result_ = 0;
  int result_node_ = 0;
  ValueId result_value_ = kNone;
  Shape shape_;
};

}  // namespace exactq::engine::general
