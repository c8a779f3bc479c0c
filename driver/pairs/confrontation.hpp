#pragma once

#include <set>

#include "driver/pairs/probes.hpp"
#include "prover/pairing/trial.hpp"

namespace exactq {

// What came of running both parts of a pair.
struct Confrontation {
  std::optional<prover::pairing::Trial> sample;   // If both have a result on it.
  std::optional<prover::pairing::Trial> witness;  // The worst run, if it is too far off.
  std::string doubt;                              // Why the pair's proof cannot stand.
};

// DynamicQuantizeLinear makes its codes and their parameters together. A part that computes one of
// them gets the others' regions too, in place of paired tensors, so that a witness can be run.
void join_dynamic_parameters(const Graph& graph, prover::pairing::Part& part);

// Runs pairs on the sample, on extremes and on solved ties; those with no proof on their suspects
// too, and for longer. A proof counts for nothing here but the bound that it claims.
class Confronter {
 public:
  // All must outlive it. The `pinned` inputs of the original keep their values.
  Confronter(const prover::pairing::Pairing& pairing, const prover::pairing::Plans& plans,
             const prover::pairing::Trials& trials, const prover::pairing::Run& original,
             std::set<ValueId> pinned, uint64_t seed);

  Confrontation confront(const prover::pairing::Pair& pair);

 private:
  using Pair = prover::pairing::Pair;
  using LeafValues = prover::pairing::LeafValues;
  class Record;

  ValueId source_of(prover::Slot leaf) const { return pairing_.leaves.at(leaf).value; }
  bool is_model_input(prover::Slot leaf) const;
  bool may_recompute(const Pair& pair) const;
  Tensor probed_input(const Pair& pair, ValueId input, int attempt, double work);
  LeafValues probed(const Pair& pair, LeafValues leaves, int attempt, double work);
  void steer_to_ties(const prover::pairing::Part& part, LeafValues& leaves);
  void try_from_the_inputs(const Pair& pair, const LeafValues& sample, Record& record);

  const prover::pairing::Pairing& pairing_;
  const prover::pairing::Plans& plans_;
  const prover::pairing::Trials& trials_;
  const prover::pairing::Run& original_;
  const std::set<ValueId> pinned_;
  Prober prober_;
  Tensors scratch_;  // The original's constants, and a region's inputs while they are steered.
};

}  // namespace exactq
