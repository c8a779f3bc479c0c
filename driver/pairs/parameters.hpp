#pragma once

#include <map>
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

class ParameterComparison {
 public:
  // Both must outlive it.
  ParameterComparison(const Graph& original, const Graph& foreign);

  // How the Qs that make a pair's two tensors differ in scale or zero point, if they do.
  std::optional<ParameterDifference> compare(const prover::pairing::Pair& pair) const;

 private:
  const Graph& original_;
  const Graph& foreign_;
  std::multimap<ValueId, const Node*> readers_;  // The foreign nodes, by their first input.
};

}  // namespace exactq
