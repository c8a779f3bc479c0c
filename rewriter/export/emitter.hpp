#pragma once

#include <optional>
#include <set>
#include <vector>

#include "rewriter/export/emit.hpp"
#include "rewriter/export/integers.hpp"

namespace exactq::exporter {

using plan::Slot;

// The emission of one plan, under way.
class Emitter {
 public:
  Emitter(const Source& from, const Region& part, const plan::Plan& steps, Target aim);

  const Source& source;
  const Region& region;
  const plan::Plan& plan;
  const Target target;
  const RegionSizes sizes;
  FragmentWriter writer;
  std::set<const Node*> repeated;  // Those that are written as the model has them.
  Emission emission;

  // A step is written on first demand, so that one operator can stand for several steps.
  const Integers& result(Slot slot);
  std::vector<Integers> operands(const plan::Step& step);

  // One of the model's tensors, as a constant if it is the same for all inputs.
  std::string tensor(const std::string& name);

  // The region's node that has this result, from an input of this shape, by this operator.
  const Node* node_for(const Operator& op, const Shape& from, const Shape& to) const;

  // The region's result in the shape that all of its inputs broadcast to, though the plan may have
  // no use for some, or take a constant as one number.
  Integers broadcast_to_inputs(Integers x);

 private:
  Integers expanded(const Integers& x, const Shape& shape);
  Integers expanded(const Integers& x, const Shape& shape, const std::string& sizes_name);

  std::vector<std::optional<Integers>> results_;
};

}  // namespace exactq::exporter
