#pragma once

#include <string>
#include <unordered_map>

#include "graph/size_dependence.hpp"

namespace exactq::exporter {

// A model, resolved for one choice of its symbolic sizes.
class Source {
 public:
  Source(const Model& original, Graph resolved);

  const Model& model;
  const SizeDependence sizes;

  // A constant that would be another at other sizes is no constant here.
  const Graph& graph() const { return graph_; }

  ValueId value_named(const std::string& name) const { return by_name_.at(name); }
  const ModelNode& origin_of(const Node& node) const { return model.nodes[node.origin]; }

  // Whether the model's node has pads, bounds, indices or a shape that are worked out from a size.
  bool has_varying_settings(const Node& node) const;
  // Whether those vary, or the shape of the node's first input or of its output.
  bool follows_sizes(const Node& node) const;

 private:
  Graph graph_;
  std::unordered_map<std::string, ValueId> by_name_;
};

// The graph's values by the model's names for them.
std::unordered_map<std::string, ValueId> values_by_name(const Graph& graph);

}  // namespace exactq::exporter
