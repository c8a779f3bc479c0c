#pragma once

#include "graph/ops/operand.hpp"
#include "graph/resolve.hpp"

// Holds tensors to what the model declares of its inputs and outputs.
namespace exactq::ops {

void check_inputs(const Model& model, const std::vector<InputFacts>& inputs);
// Only its type. Declared sizes go stale when a graph is edited, and runtimes ignore them.
void check_output(const Port& port, const Operand& output);

}  // namespace exactq::ops
