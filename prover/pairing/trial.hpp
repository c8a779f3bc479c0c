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
  bool is_whole = false;  // If not, some of the tensors are missing or made up.
};

// The inputs and the results of a part.
using PartValues = std::map<ValueId, Tensor>;

Tensors tensors_of(const PartValues& values);

PartValues inputs_of(const Graph& graph, const Part& part, const LeafValues& leaves);
// The leaf's value, given that of a tensor that is linked to it.
Tensor leaf_of(const Link& link, const Tensor& tensor, DataType type, const Shape& shape);

struct Trial {
  PartValues original;
  PartValues foreign;
  Tensor exact;
  Tensor actual;        // The foreign result, in the layout and type of the exact one.
  std::string failure;  // Or else why that has no meaning.
  int64_t gap = 0;      // The largest distance, as the pair's bound counts it.
  // The element that is farthest from all that a right lowering may give, and how far. Not worked
  // out if the results are near each other.
  int64_t element = 0;
  int64_t excess = 0;
};

// Running throws NoMeaning if the original's part has none, and Undecided at the oracle's limit.
class Trials {
 public:
  // The runs are of the same input. Only as_run() needs the foreign one to be whole.
  Trials(const Pairing& pairing, Run original, Run foreign);

  // The values that a run of the original has at the pair's inputs.
  LeafValues leaves_in(const Pair& pair, const Tensors& run) const;
  LeafValues sample_for(const Pair& pair) const { return leaves_in(pair, original_.tensors); }

  // Codes that some tensor of their leaf cannot hold are clamped first.
  Trial run(const Pair& pair, LeafValues leaves) const;

  // With each side on the values of its own run.
  Trial as_run(const Pair& pair) const;
  // What run() does last, and as_run() leaves out.
  void find_excess(const Pair& pair, Trial& trial) const;

 private:
  void clamp_to_links(const Pair& pair, LeafValues& leaves) const;
  void run_part(const Run& run, const Part& part, PartValues& values,
                const std::map<ValueId, int64_t>& nudges = {}) const;

  const Pairing& pairing_;
  Run original_;
  Run foreign_;
  mutable Tensors scratch_;  // Holds a part's values while the oracle runs it.
};

}  // namespace exactq::prover::pairing
