#pragma once

#include <map>
#include <string>
#include <vector>

#include "graph/graph.hpp"
#include "graph/model.hpp"

namespace exactq {

// For each node, whether it is a sum that ends one skip connection and starts another. Rule 5 of
// the meaning rounds those, so that a residual stream is not one ever-growing region.
//
// Only the wiring counts, and a part of a model has no such sum that the whole lacks.
std::vector<bool> stream_sums(const Model& model);

// The outputs of those that the model's graph rounds. The others add stored values anyway.
using StreamSums = std::map<std::string, DataType>;
StreamSums rounded_stream_sums(const Model& model, const Graph& graph);

// A model that is made from another may hold a stream's sum, but not the skips that have it
// rounded. A Cast to a wider type and back rounds it all the same, and changes nothing in a
// runtime.
void keep_stream_roundings(Model& model, const StreamSums& sums);

}  // namespace exactq
