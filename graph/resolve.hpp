#pragma once

#include <vector>

#include "graph/model.hpp"
#include "graph/region.hpp"
#include "graph/support.hpp"

namespace exactq {

// What is known of one of the model's inputs.
struct InputFacts {
  Shape shape;
  Tensor value;  // May be empty. Used only where a shape depends on it.
};

struct Resolved {
  Graph graph;
  // The inputs whose values decided a shape. The graph holds only for those same values.
  std::vector<int> pinned_inputs;
};

// Checks every node, infers shapes and folds constants, which need one another.
// Throws BadInput or Unsupported, naming the file, the node and the cause.
Resolved resolve(const Model& model, const std::vector<InputFacts>& inputs,
                 const ExactEvaluator& evaluate);

}  // namespace exactq
