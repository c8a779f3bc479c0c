#pragma once

#include <map>
#include <vector>

#include "graph/model.hpp"
#include "prover/audit/refit.hpp"

// Writes a product's new constants into a model.
namespace exactq {

// The constants of a new DQ, with parameters for each position of `axis`.
struct Dequantized {
  Tensor codes;
  std::vector<double> scales;
  std::vector<int64_t> zero_points;
  int axis;

  bool is_per_tensor() const;
};

// One input of one of the model's nodes.
using Inlet = std::pair<int, size_t>;
using Edits = std::map<Inlet, Dequantized>;

// Throws NotKnown, with the reason, if the model cannot hold the refit.
Edits edits_for(const Model& model, const Graph& graph, const prover::Product& product,
                const prover::Refit& refit);

Model edited(const Model& model, const Edits& edits);

}  // namespace exactq
