#pragma once

#include <vector>

#include "graph/model.hpp"
#include "graph/region.hpp"
#include "graph/sizes/rules.hpp"

namespace exactq {

// What in a graph would be different at other values of its model's symbolic sizes. It follows each
// symbol through the operators, and in doubt says that a thing varies. A size for which the model
// accepts only one value, such as a Conv's channels, does not vary.
class SizeDependence {
 public:
  // `graph` is the model's, at any sizes.
  SizeDependence(const Model& model, const Graph& graph);

  // Whether the size of that axis varies; or that of any axis from `first` on.
  bool varies_along(ValueId value, size_t axis) const { return axes_of(value)[axis].varies(); }
  bool varies(ValueId value, size_t first = 0) const;

  // Two that compare equal are equal at every size.
  const sizes::SizeList& axes_of(ValueId value) const { return values_[value].axes; }
  bool same_size(ValueId a, size_t a_axis, ValueId b, size_t b_axis) const {
    return axes_of(a)[a_axis] == axes_of(b)[b_axis];
  }

  // Whether this is a constant of the graph, but another at other sizes.
  bool has_varying_contents(ValueId value) const { return varying_constants_[value]; }

  // Whether some node of the model leaves this value as it is here, but may not at other sizes.
  bool hides_a_node(ValueId value) const { return hidden_[value]; }

  // Whether at every size the model has this node, and each element of its output is the same
  // function of as many terms. Tables of offsets and the pads of windows may still differ.
  bool keeps_its_form(NodeId node) const { return keeps_form_[node]; }

  // The same, and with the same constants.
  bool is_alike_at_every_size(NodeId node) const { return is_alike_[node]; }
  bool is_alike_at_every_size(const Region& region) const;

 private:
  std::vector<sizes::Tracked> values_;
  std::vector<bool> hidden_;
  std::vector<bool> varying_constants_;
  std::vector<bool> keeps_form_;
  std::vector<bool> is_alike_;
};

}  // namespace exactq
