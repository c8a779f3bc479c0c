#pragma once

#include "rewriter/export/source.hpp"
#include "rewriter/plan/plan.hpp"

// A plan is made at one choice of sizes, and its nodes must be right at all. They are if each node
// of the region keeps its form, no parameter of the plan differs along an axis that varies, and
// whatever moves such an axis is written as the model has it. All here throws Inexpressible.
namespace exactq::exporter {

[[noreturn]] void refuse_for_sizes(const std::string& cause);

class RegionSizes {
 public:
  // Refuses a region whose nodes alone show that it cannot be right at every size.
  RegionSizes(const Source& source, const Region& region);

  // For the shape of a step of the plan. Steps do not say which value they stand for.
  bool may_vary(const Shape& shape, size_t axis) const;
  bool may_vary(const Shape& shape) const;

  // The named input of the region that has this shape at every size.
  const Value& input_shaped(const Shape& shape) const;

  // Whether an axis that is matched here may be broadcast at other sizes.
  bool broadcasts_loosely() const { return broadcasts_loosely_; }

  void require_uniform_parameters(const plan::Plan& plan) const;

  // For a Move that is written by its tables, and not as the model's own node.
  void require_varying_axes_untouched(const Node& node) const;

 private:
  void check(NodeId id);
  void check_selection(const Node& node) const;

  const Source& source_;
  const Region& region_;
  std::vector<ValueId> values_;  // Of the region, and of the model's nodes that it comes from.
  bool broadcasts_loosely_ = false;
};

}  // namespace exactq::exporter
