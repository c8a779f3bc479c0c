#pragma once

#include <map>
#include <optional>
#include <string>

#include "rewriter/lowering/builder.hpp"
#include "rewriter/rewriter.hpp"

namespace exactq::rewriter {

// The lowering of one region, under way.
class Lowering {
 public:
  Lowering(const Graph& source, const Region& region, const Tensors& tensors,
           const TableFiller& filler, const StairFinder& finder, Goal aim);

  const Graph& graph;
  const TableFiller& fill_table;
  const StairFinder& find_stairs;  // May be empty.
  const Goal goal;
  PlanBuilder steps;

  const Shape& shape(ValueId value) const { return graph.values[value].shape; }

  // The tensor of a constant or a parameter, else null.
  const Tensor* known(ValueId value) const;

  // The affine type of a real value, of a stored input, or of the region's output before it is
  // stored. Rules run on first demand.
  const MaybeForm& form(ValueId value);

  // The same, with a short list of known values, such as a bias, as an offset.
  MaybeForm folded_form(ValueId value);

  // The value as a field, if it is known and short.
  std::optional<Field> field(ValueId value);

  plan::Plan finish(Slot result) &&;

 private:
  MaybeForm form_of_input(ValueId value);

  const Tensors& tensors_;
  const ValueId output_;
  std::vector<ValueId> parameters_;
  std::map<ValueId, MaybeForm> forms_;
};

// A node, as its rule sees it.
struct Site {
  Lowering& lowering;
  NodeId id;
  const Node& node;
  PlanBuilder& steps;

  size_t input_count() const { return node.inputs.size(); }
  const Shape& input_shape(size_t input) const { return lowering.shape(node.inputs[input]); }
  const Shape& shape() const { return lowering.shape(node.output); }
  const MaybeForm& form(size_t input) const { return lowering.form(node.inputs[input]); }
  MaybeForm folded_form(size_t input) const { return lowering.folded_form(node.inputs[input]); }

  // Tells the prover how the rule writes the sum that it is about to work on.
  Form stated(Form sum) const {
    steps.hint(id, sum);
    return sum;
  }
};

}  // namespace exactq::rewriter
