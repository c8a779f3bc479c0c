#pragma once

#include <initializer_list>
#include <optional>
#include <string_view>
#include <unordered_map>
#include <vector>

#include "graph/error.hpp"
#include "graph/ops/graph_writer.hpp"

namespace exactq::ops {

using Integers = std::vector<int64_t>;

// One node of the model, as its operator's reader sees it. The node has passed its Schema, so a
// TypeSet here says only what the reader supports. Whatever the reader does not ask for is
// refused afterwards, so no input or attribute can be ignored. A reader's errors give the cause
// alone; the file and the node are put before it.
class NodeReader : public GraphWriter {
 public:
  // Reads every node of the model in turn.
  static Resolved read_all(const Model& model, const std::vector<InputFacts>& inputs,
                           const ExactEvaluator& evaluate);

  // The version of the node's domain.
  int64_t opset() const { return opset_; }
  // Whether the domain is ONNX's own.
  bool is_standard() const { return node_->domain.empty(); }

  size_t input_count() const { return node_->inputs.size(); }
  Operand input(size_t index, TypeSet types = kAnyType);
  Operand optional_input(size_t index, TypeSet types = kAnyType);
  std::vector<Operand> all_inputs();
  // The values of an input that decides a shape.
  Integers integer_input(size_t index);
  std::optional<Integers> optional_integer_input(size_t index);
  // A list that was an attribute before `first_opset`, and is an input since.
  std::optional<Integers> attribute_or_input(std::string_view name, size_t index, int first_opset);

  template <class T>
  std::optional<T> attribute(std::string_view name) {
    const Attribute* found = take_attribute(name);
    if (found == nullptr) return std::nullopt;
    if (const T* value = std::get_if<T>(found)) return *value;
    throw BadInput("attribute '{}' has the wrong type", name);
  }
  template <class T>
  T required(std::string_view name) {
    if (std::optional<T> value = attribute<T>(name)) return *std::move(value);
    throw BadInput("attribute '{}' is missing", name);
  }
  int64_t integer(std::string_view name, int64_t otherwise);
  float real(std::string_view name, float otherwise);
  bool flag(std::string_view name, bool otherwise = false);
  // Nothing if the attribute is omitted or 0.
  std::optional<DataType> data_type(std::string_view name, TypeSet types);
  // The enumerator whose place in `options` the attribute's text has; by default the first.
  template <class Enum>
  Enum choice(std::string_view name, std::initializer_list<std::string_view> options) {
    return static_cast<Enum>(choice_index(name, options));
  }

  size_t output_count() const { return node_->outputs.size(); }
  bool wants_output(size_t index) const;
  void output(const Operand& value, size_t index = 0);

 private:
  using GraphWriter::GraphWriter;

  void read(const Model& model, int index);
  void refuse_leftovers() const;
  void define(const std::string& name, const Operand& value);
  const Operand& find(const std::string& name) const;
  const Attribute* take_attribute(std::string_view name);
  size_t choice_index(std::string_view name, std::initializer_list<std::string_view> options);

  std::unordered_map<std::string_view, Operand> by_name_;
  const ModelNode* node_ = nullptr;
  int64_t opset_ = 0;
  bool rounds_output_ = false;
  std::vector<bool> inputs_taken_;
  std::vector<const Attribute*> attributes_taken_;
};

}  // namespace exactq::ops
