#pragma once

#include <optional>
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
  FragmentWriter writer;
  Emission emission;

  // A step is written on first demand, so that one operator can stand for several steps.
  const Integers& result(Slot slot);
  std::vector<Integers> operands(const plan::Step& step);

  // One of the model's tensors, as a constant if it is the same for all inputs.
  std::string tensor(const std::string& name);

  // The region's node that has this result, from an input of this shape, by this operator.
  const Node* node_for(const Operator& op, const Shape& from, const Shape& to) const;

 private:
  Integers expanded(const Integers& x, const Shape& shape);

  std::vector<std::optional<Integers>> results_;
};

}  // namespace exactq::exporter
