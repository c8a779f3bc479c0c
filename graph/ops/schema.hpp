#pragma once

#include <array>
#include <optional>
#include <string_view>
#include <vector>

#include "graph/model.hpp"
#include "graph/ops/operand.hpp"

namespace exactq::ops {

// What ONNX, or the owner of another domain, lets a node be at one opset. It is read from the
// operator's history, whose words are:
//
//   T,?T[1]>T,?bool   The inputs, and after > the outputs; "T>T" until one is given. Each is a type
//                     or a capital letter, which stands for one type throughout the node.
//                     ? marks one as optional, and * the start of a tail that may repeat.
//                     [] asks for a scalar, [n] for a list, [n?] for either, and [1] for either
//                     with a single element.
//   T:floats,int8     More types that the letter may stand for; schema.cpp names the groups.
//   axis  -axis       An attribute comes, or goes. "..." allows any.
//   @13               The words that follow hold from this opset on.
class Schema {
 public:
  Schema(std::string_view history, int64_t opset);

  // Each throws BadInput. The inputs come first, and then the outputs, in order.
  void check_form(const ModelNode& node) const;
  void check_input(const ModelNode& node, size_t index, const Operand& input);
  void check_output(const ModelNode& node, size_t index, const Operand& output);

 private:
  struct Slot {
    std::string_view type;
    std::string_view shape;
    bool is_optional;
  };
  struct Slots {
    std::vector<Slot> listed;
    size_t repeating = 0;  // How many of the last.

    explicit Slots(std::string_view words = "T");
    const Slot& operator[](size_t index) const;
  };
  struct Variable {
    TypeSet allowed{};
    std::optional<DataType> chosen;
    std::string_view chosen_by;
  };

  void check_names(const std::vector<std::string>& names, const Slots& slots,
                   std::string_view role) const;
  void check_tensor(const Slot& slot, const Operand& tensor, std::string_view role, size_t index,
                    std::string_view name);

  int64_t opset_;
  Slots inputs_;
  Slots outputs_;
  std::array<Variable, 26> variables_;
  std::vector<std::string_view> attributes_;
};

// Runtimes take a list of one element for a scalar.
inline bool is_scalar(const Operand& x) { return x.rank() <= 1 && x.size() == 1; }

// ONNX leaves such attributes to the tools that write them.
inline bool is_private_attribute(std::string_view name) { return name.starts_with("__"); }

}  // namespace exactq::ops
