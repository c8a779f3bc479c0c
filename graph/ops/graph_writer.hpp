#pragma once

#include <string>
#include <unordered_map>
#include <vector>

#include "graph/ops/operand.hpp"
#include "graph/resolve.hpp"

namespace exactq::ops {

// Appends typed nodes to a Graph. It decides which values are real, and folds constants.
class GraphWriter {
 public:
  // A borrowed operand; one that is omitted is left out of the node.
  using Inputs = std::vector<std::reference_wrapper<const Operand>>;

  explicit GraphWriter(const ExactEvaluator& evaluate) : evaluate_(evaluate) {}

  Operand constant(Tensor value);
  // A constant that the model itself holds.
  Operand given(Tensor value);
  // `value` must be one of the type's.
  Operand filled(DataType type, Shape shape, double value);
  Operand integers(Shape shape, const std::vector<int64_t>& values);

  // The output is real if it is a float and some input is real.
  Operand emit(Operator op, const Inputs& inputs, DataType type, Shape shape);
  // For the steps of an operator that must round only once, and for the quantizers.
  Operand emit_as(bool real, Operator op, const Inputs& inputs, DataType type, Shape shape);
  Operand reshape(const Operand& x, Shape shape);

  // `x` if it is stored, else its one rounding to its declared type.
  Operand stored(const Operand& x);

  // For a value that a shape depends on. If it is not constant, it is evaluated from the values of
  // the model's inputs, which are then pinned.
  Tensor value_of(const Operand& x);
  // Empty unless `x` is stored and constant.
  Tensor constant_of(const Operand& x);

  // Counts memory against the limit, before it is taken.
  void reserve_bytes(int64_t count);
  void reserve_tensor(DataType type, const Shape& shape);

  void note_ambiguity(const char* reason) { graph_.ambiguity = reason; }

 protected:
  // All inputs come before any other value.
  Operand add_input(const Port& port, const InputFacts& facts);
  // The nodes that follow come from the model's node `origin`.
  void begin_node(int origin, std::string label);
  const std::string& label() const { return label_; }
  void give_name(const Operand& x, const std::string& name);
  void add_output(const Operand& x, const std::string& name);
  Resolved finish();

 private:
  Operand append(Node node, Operand output);
  void fold(Region region);
  void fold_waiting();
  Tensor evaluate(const Region& region);
  void pin_if_input(ValueId id);

  const ExactEvaluator& evaluate_;
  Graph graph_;
  Tensors supplied_;  // The inputs' values, and what was evaluated from them.
  std::vector<int> pinned_inputs_;
  std::unordered_map<ValueId, Operand> roundings_;
  std::vector<Region> waiting_;  // To be folded, in this order.
  int64_t given_bytes_ = 0;
  int64_t reserved_bytes_ = 0;
  int origin_ = kNone;
  std::string label_;
};

}  // namespace exactq::ops
