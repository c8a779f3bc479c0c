#pragma once

#include <string>
#include <unordered_map>
#include <vector>

#include "graph/model.hpp"
#include "graph/region.hpp"

namespace exactq::exporter {

// A model, resolved for one choice of its symbolic sizes.
class Source {
 public:
  // `other` is the graph for a choice in which every symbolic size differs; with none, the same.
  // The two must have the same structure. A constant that differs between them is no constant here.
  Source(const Model& original, Graph resolved, const Graph& other);

  const Model& model;
  const Graph& graph() const { return graph_; }

  ValueId value_named(const std::string& name) const { return by_name_.at(name); }
  const ModelNode& origin_of(const Node& node) const { return model.nodes[node.origin]; }

  // Whether the size of that axis, or of any axis from `first` on, follows a symbolic size.
  bool varies_along(ValueId value, size_t axis) const;
  bool varies(ValueId value, size_t first = 0) const;

  // Whether the region has a Slice or a Squeeze that does nothing at these sizes, and so left no
  // node in the graph, but may do something at others.
  bool hides_a_node(const Region& region) const;

 private:
  Graph graph_;
  std::vector<Shape> other_shapes_;
  std::unordered_map<std::string, ValueId> by_name_;
  std::vector<ValueId> idly_moved_;
};

// Whether the two have the same values, of the same ranks, made by the same kinds of nodes.
bool same_structure(const Graph& a, const Graph& b);

}  // namespace exactq::exporter
