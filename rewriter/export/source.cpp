#include "rewriter/export/source.hpp"

#include <algorithm>

namespace exactq::exporter {

Source::Source(const Model& original, Graph resolved, const Graph& other)
    : model(original), graph_(std::move(resolved)) {
  for (ValueId id = 0; id < std::ssize(graph_.values); ++id) {
    Value& value = graph_.values[id];
    other_shapes_.push_back(other.values[id].shape);
    if (value.constant && value.constant != other.values[id].constant) value.constant = {};
    by_name_.emplace(value.name, id);
  }
  by_name_.insert(graph_.aliases.begin(), graph_.aliases.end());
  for (const ModelNode& node : model.nodes) {
    if (node.op_type != "Slice" && node.op_type != "Squeeze") continue;
    const ValueId input = value_named(node.inputs[0]);
    if (value_named(node.outputs[0]) == input && varies(input)) idly_moved_.push_back(input);
  }
}

bool Source::hides_a_node(const Region& region) const {
  const auto is_hidden = [&](ValueId id) { return std::ranges::count(idly_moved_, id) != 0; };
  return std::ranges::any_of(region.nodes, [&](NodeId id) {
    return std::ranges::any_of(graph_.nodes[id].inputs, is_hidden);
  });
}

bool Source::varies_along(ValueId value, size_t axis) const {
  return graph_.values[value].shape[axis] != other_shapes_[value][axis];
}

bool Source::varies(ValueId value, size_t first) const {
  for (size_t axis = first; axis < other_shapes_[value].size(); ++axis) {
    if (varies_along(value, axis)) return true;
  }
  return false;
}

bool same_structure(const Graph& a, const Graph& b) {
  const auto same_value = [](const Value& x, const Value& y) {
    return x.name == y.name && x.producer == y.producer && x.shape.size() == y.shape.size() &&
           bool{x.constant} == bool{y.constant};
  };
  const auto same_node = [](const Node& x, const Node& y) {
    return x.op.index() == y.op.index() && x.inputs == y.inputs;
  };
  return std::ranges::equal(a.values, b.values, same_value) &&
         std::ranges::equal(a.nodes, b.nodes, same_node);
}

}  // namespace exactq::exporter
