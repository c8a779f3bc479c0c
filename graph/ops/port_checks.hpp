#pragma once

#include "graph/ops/operand.hpp"
#include "graph/resolve.hpp"

// Holds tensors to what the model declares of its inputs and outputs.
namespace exactq::ops {

void check_inputs(const Model& model, const std::vector<InputFacts>& inputs);
void check_output(const Model& model, const Port& port, const Operand& output);

}  // namespace exactq::ops
