#pragma once

#include "driver/fuzz_results.hpp"
#include "fuzz/sample.hpp"
#include "graph/region.hpp"

// Counts what fuzzing reached.
namespace exactq::fuzz {

void note_model(const Sample& sample, const Graph& graph, Reach& reach);
void note_method(std::string_view method, Reach& reach);
void note_refusal(std::string_view reason, Reach& reach);
// `tensors` holds the region's inputs and its output.
void note_output(const Graph& graph, const Region& region, const Tensors& tensors, Reach& reach);

void add_to(Reach& total, const Reach& part);

}  // namespace exactq::fuzz
