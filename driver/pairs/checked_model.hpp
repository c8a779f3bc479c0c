#pragma once

#include "driver/program.hpp"
#include "driver/progress.hpp"
#include "prover/pairing/trial.hpp"

namespace exactq {

// One of the two models of a check, and its stored values on the sample.
struct CheckedModel {
  const Model& model;
  Program program;
  prover::pairing::Run sample{program.graph()};

  const Graph& graph() const { return program.graph(); }

  // Plans state a region in few kinds of step. Nothing rests on one that is not proved exact.
  prover::pairing::Plans proved_plans(const Progress& progress) const;

  // On the given inputs and seeded ones. A region that has no result gets made-up values, so that
  // the others can be judged. Throws NoMeaning only if all inputs are given.
  void run_sample(const std::vector<InputFacts>& given, uint64_t seed);
};

}  // namespace exactq
