#pragma once

#include <optional>
#include <string>

#include "prover/pairing/pairing.hpp"

namespace exactq {

struct ParameterDifference {
  std::string detail;  // With both values.
  // Whatever dequantizes the foreign tensor uses those other parameters too. Its codes then mean
  // other numbers, and are not wrong for being different.
  bool is_consistent = false;
};

// How the Qs that make a pair's two tensors differ in scale or zero point, if they do.
std::optional<ParameterDifference> compare_parameters(const Graph& original, const Graph& foreign,
                                                      const prover::pairing::Pair& pair);

}  // namespace exactq
