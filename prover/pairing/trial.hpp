#pragma once

#include "prover/pairing/pairing.hpp"

// Runs both parts of a pair on the oracle.
namespace exactq::prover::pairing {

// By leaf, each in the type of the original's tensor.
using LeafValues = std::map<Slot, Tensor>;

// A model and its stored values for one input; of the foreign one, at least those of the pairs.
struct Run {
  const Graph& graph;
  Tensors tensors;
};

// The inputs and the results of a part.
using PartValues = std::map<ValueId, Tensor>;

Tensors tensors_of(const PartValues& values);

struct Trial {
  PartValues original;
  PartValues foreign;
  Tensor exact;
  Tensor actual;  // The foreign result, in the layout and type of the exact one.
  // The element that is farthest from all that the original may give, and how far.
  int64_t element = 0;
  int64_t excess = 0;
};

class Trials {
 public:
  // The runs are of the same input. Only drifted() needs the foreign one to have tensors.
  Trials(const Pairing& pairing, Run original, Run foreign);

  // With the values that the original's run had at the pair's inputs.
  Trial on_sample(const Pair& pair) const { return run(pair, sample_for(pair)); }

  // The foreign run's own result, in the layout and type of the original's.
  Tensor drifted(const Pair& pair) const {
    return as_original(pair, foreign_.tensors[pair.foreign.output]);
  }

  // The worst trial found, if it is off by more than is allowed. Tries to reach each suspect, and
  // random inputs.
  std::optional<Trial> find_witness(const Pair& pair) const;

 private:
  LeafValues sample_for(const Pair& pair) const;
  Trial run(const Pair& pair, const LeafValues& leaves) const;
  Tensor as_original(const Pair& pair, const Tensor& foreign) const;

  const Pairing& pairing_;
  PartValues run_part(const Run& run, const Part& part, const LeafValues& leaves,
                      const std::map<ValueId, int64_t>& nudges = {}) const;

  Run original_;
  Run foreign_;
  mutable Tensors scratch_;  // Holds a part's values while the oracle runs it.
};

}  // namespace exactq::prover::pairing
