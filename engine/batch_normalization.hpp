#pragma once

#include <memory>

#include "engine/general/general.hpp"
#include "engine/requantizer.hpp"

namespace exactq::engine {

// A plan that takes 8-bit codes through a BatchNormalize, and perhaps a Relu, to codes. Each
// channel is an irrational line. It rounds as a rational one close by does, if no code of the input
// lands near a tie, and so the plan is a Requantize.
struct NormalizingLines {
  // `constants` has an entry for each slot, set for the leaves that never change. Nothing for
  // another plan, or if some code does land near a tie.
  static std::optional<NormalizingLines> of(const plan::Plan& plan,
                                            const std::vector<general::Operand>& constants);

  plan::Slot input;
  std::unique_ptr<Requantizer> requantizer;
};

}  // namespace exactq::engine
