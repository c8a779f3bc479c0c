#pragma once

#include <filesystem>

#include "driver/cases.hpp"
#include "driver/program.hpp"
#include "prover/pairing/trial.hpp"

namespace exactq {

// One of the two models of a check, and its stored values on the sample.
struct CheckedModel {
  const Model& model;
  Program program;
  Tensors sample;

  const Graph& graph() const { return program.graph(); }
};

struct PairWitness {
  Case original;
  std::optional<Case> lowered;  // Unless the whole lowered model runs on the original's case.

  void save(const std::filesystem::path& folder) const;
};

// For the models' own inputs where those can be solved for, and else for the pair's parts alone.
// `input_order` gives, for each input of the lowered model, its place among the original's.
PairWitness make_witness(const CheckedModel& original, const CheckedModel& lowered,
                         const std::vector<size_t>& input_order, const prover::pairing::Pair& pair,
                         const prover::pairing::Trial& trial);

}  // namespace exactq
