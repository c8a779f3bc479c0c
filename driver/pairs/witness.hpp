#pragma once

#include <filesystem>

#include "driver/cases.hpp"
#include "driver/pairs/checked_model.hpp"

namespace exactq {

struct PairWitness {
  Case original;
  // Unless the whole lowered model runs on the original's case. If it has no meaning there, this
  // has no outputs.
  std::optional<Case> lowered;

  void save(const std::filesystem::path& folder) const;
};

// For the models' own inputs where those can be solved for, and else for the pair's parts alone.
// `input_order` gives, for each input of the lowered model, its place among the original's.
PairWitness make_witness(const CheckedModel& original, const CheckedModel& lowered,
                         const std::vector<size_t>& input_order, const prover::pairing::Pair& pair,
                         const prover::pairing::Trial& trial);

}  // namespace exactq
