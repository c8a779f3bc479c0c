#pragma once

#include "driver/fuzz_results.hpp"
#include "driver/program.hpp"
#include "fuzz/sample.hpp"

// Counts what fuzzing reached.
namespace exactq::fuzz {

void note_model(const Sample& sample, const Graph& graph, Reach& reach);
void note_lowering(const Lowered& lowered, Reach& reach);
// `tensors` holds the region's inputs and its output.
void note_output(const Graph& graph, const Region& region, const Tensors& tensors, Reach& reach);

void add_to(Reach& total, const Reach& part);

}  // namespace exactq::fuzz
