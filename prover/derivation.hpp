#pragma once

#include <deque>
#include <map>
#include <optional>

#include "graph/region.hpp"
#include "prover/sum.hpp"

namespace exactq::prover {

// Works out what each value of a region equals, as a sum of integer steps. A step that the plan has
// is named by its slot, so that the plan's own sums can be compared with these.
class Derivation {
 public:
  Derivation(const Graph& source, const Region& region, const Tensors& tensors,
             const plan::Plan& plan);

  const Graph& graph;

  const Shape& shape(ValueId value) const { return graph.values[value].shape; }
  const plan::Step& step(Slot slot) const;

  // The tensor of a constant or a parameter, else null.
  const Tensor* known(ValueId value) const;
  const Tensor& required(ValueId value) const;

  // Of a real value, a stored input, or the region's output before it is stored.
  const Sum& sum(ValueId value);

  // The value, if it is the same for all inputs.
  std::optional<Exacts> fixed_value(ValueId value);

  Slot read(ValueId value);
  Slot shift(Slot slot, Array<int64_t> amount);
  Slot integer(const Operator& op, const std::vector<Slot>& operands, const Shape& shape);

  // The node's next hint, once it is shown to equal `expected`; `expected` if there is none.
  Sum restated(NodeId node, const Sum& expected);
  Sum next_hint(NodeId node);

  // Whether the two are equal for all inputs.
  bool same(const Sum& a, const Sum& b) const;

  // The sum with one scale for each of `slots`. Any other term must be constant.
  op::Affine in_terms_of(const Sum& sum, const std::vector<Slot>& slots) const;

 private:
  Slot intern(plan::Step wanted);
  const plan::Hint* take_hint(NodeId node);
  std::optional<Sum> definition(Slot slot) const;
  std::optional<Exacts> fixed_values(Slot slot) const;
  std::optional<Exacts> fixed_values(const Sum& sum) const;
  bool is_fixed(ValueId value);

  const Tensors& tensors_;
  const plan::Plan& plan_;
  const ValueId output_;
  std::deque<plan::Step> unplanned_;  // Their slots follow the plan's.
  std::vector<bool> hints_taken_;
  std::map<ValueId, Sum> sums_;
  std::map<ValueId, bool> fixed_;
};

// A node, as the derivation of its sum sees it.
struct Site {
  Derivation& derivation;
  NodeId id;
  const Node& node;

  size_t input_count() const { return node.inputs.size(); }
  const Shape& input_shape(size_t input) const { return derivation.shape(node.inputs[input]); }
  const Shape& shape() const { return derivation.shape(node.output); }
  const Sum& sum(size_t input) const { return derivation.sum(node.inputs[input]); }
  Sum restated(const Sum& expected) const { return derivation.restated(id, expected); }

  // Restated on slots that have all of `whole`, as an operator that is not elementwise needs them.
  Sum operand(const Sum& expected, const Shape& whole) const;
};

}  // namespace exactq::prover
