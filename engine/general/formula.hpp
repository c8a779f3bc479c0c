#pragma once

#include <functional>
#include <optional>
#include <variant>
#include <vector>

#include "engine/general/enclosure.hpp"

namespace exactq::engine::general {

// A graph of operations on enclosures. Elementwise ones of one size are evaluated together, a chunk
// at a time, and those that depend on no input are evaluated once.
class Formula {
 public:
  using Id = int;
  static constexpr int64_t kChunk = 512;

  struct Input {
    plan::Slot slot;
  };
  struct Select {};  // condition, a, b.
  struct Power {};
  // Takes its operands whole.
  using Whole = std::function<std::optional<Enclosure>(const std::vector<Enclosure>&)>;
  using Operation =
      std::variant<Input, Whole, real::Unary, real::Function, real::Binary, Select, Power>;

  explicit Formula(const real::Kernels& kernels) : kernels_(kernels) {}

  // Nothing stands for a constant that may have no meaning.
  Id constant(std::optional<Enclosure> value, Shape shape);
  Id add(Operation operation, std::vector<Id> operands, Shape shape);
  // As add(), for a result that can change while its operands stay the same.
  Id add_varying(Whole operation, std::vector<Id> operands, Shape shape);
  // In the shape that the operands broadcast to.
  Id elementwise(Operation operation, std::vector<Id> operands);

  const Shape& shape_of(Id id) const { return nodes_[id].shape; }
  // Null unless it is a constant.
  const Enclosure* value_of(Id id) const;
  // Nothing unless the node is that function of another.
  std::optional<Id> argument_of(real::Function function, Id id) const;
  // Lets a node go if nothing uses it. Its operands must be used, and it must always have a
  // meaning.
  void supersede(Id id) { nodes_[id].is_superseded = true; }
  const real::Kernels& kernels() const { return kernels_; }

  // Takes the chunk of a result that starts at `begin`, and the same chunk of its companion. It may
  // be called from several threads at once, and ends the evaluation by returning false.
  using Sink = std::function<bool(int64_t begin, int64_t count, real::Intervals result,
                                  real::Intervals companion)>;

  // Ends the building. `companion` is a constant that broadcasts to the result.
  void finish(Id result, Id companion);

  // These fail if some value may have no meaning.
  bool stream(const std::vector<Operand>& slots, const Sink& sink) const;
  std::optional<Enclosure> evaluate(const std::vector<Operand>& slots) const;
  // Stops short of the result, which must be the last Whole.
  std::optional<std::vector<Enclosure>> evaluate_operands(const std::vector<Operand>& slots) const;

 private:
  struct Node {
    Operation operation;
    std::vector<Id> operands;
    Shape shape;
    std::optional<Enclosure> constant;
    bool is_fused = false;  // Computed only within the chunks of its users.
    bool is_superseded = false;
    Id last_use = -1;  // The last node that is held whole and needs this one.
  };
  using Values = std::vector<std::optional<Enclosure>>;
  class Chain;

  std::optional<Enclosure> compute(Id id, const Values& values) const;
  std::vector<Enclosure> operands_of(Id id, const Values& values) const;
  // Computes every node but `skipped` that is not fused, and keeps those that the result needs.
  bool hold_values(const std::vector<Operand>& slots, Values& values, Id skipped = -1) const;
  const Enclosure& held(Id id, const Values& values) const;

  const real::Kernels& kernels_;
  std::vector<Node> nodes_;
  bool meaningful_ = true;
  Id result_ = 0;
  Id companion_ = 0;
};

}  // namespace exactq::engine::general
