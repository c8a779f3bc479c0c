#pragma once

#include <optional>
#include <string>
#include <unordered_map>
#include <vector>

#include "graph/model.hpp"
#include "graph/region.hpp"

namespace exactq {

// A region as a model of its own, made of the original's nodes. Where a region starts inside one
// of those, the cut goes back to the stored tensors before it.
struct Cut {
  Model model;
  std::vector<ValueId> inputs;  // In the original graph.
};

// The model and the graph must outlive it.
class Cutter {
 public:
  Cutter(const Model& model, const Graph& graph);

  // Nothing if the region's output lies inside one of the model's nodes.
  std::optional<Cut> cut(const Region& region) const;

 private:
  // The stored value at which a cut of this region ends; else kNone.
  ValueId boundary(const std::string& name, const Region& region) const;

  const Model& model_;
  const Graph& graph_;
  std::unordered_map<std::string, ValueId> values_;
  std::unordered_map<std::string, int> producers_;
};

}  // namespace exactq
