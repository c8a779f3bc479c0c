#include "graph/ops/node_reader.hpp"

#include <algorithm>

#include "graph/context.hpp"
#include "graph/ops/port_checks.hpp"
#include "graph/ops/table.hpp"
#include "graph/streams.hpp"

namespace exactq::ops {

Resolved NodeReader::read_all(const Model& model, const std::vector<InputFacts>& inputs,
                              const ExactEvaluator& evaluate) {
  check_inputs(model, inputs);
  NodeReader reader(evaluate);
  reader.by_name_.reserve(inputs.size() + model.initializers.size() + model.nodes.size());
  for (size_t i = 0; i < inputs.size(); ++i) {
    reader.define(model.inputs[i].name, reader.add_input(model.inputs[i], inputs[i]));
  }
  for (const auto& [name, value] : model.initializers) reader.define(name, reader.given(value));
  const std::vector<bool> is_stream_sum = stream_sums(model);
  for (int index = 0; index < std::ssize(model.nodes); ++index) {
    reader.rounds_output_ = is_stream_sum[index];
    reader.begin_node(index, label_of(model.nodes[index]));
    with_context(reader.label(), [&] { reader.read(model, index); });
  }
  for (const Port& port : model.outputs) {
    const Operand& output = reader.find(port.name);
    check_output(port, output);
    reader.add_output(output, port.name);
  }
  return reader.finish();
}

void NodeReader::read(const Model& model, int index) {
  node_ = &model.nodes[index];
  const auto opset = model.opsets.find(node_->domain);
  if (opset == model.opsets.end()) {
    throw BadInput("the model imports no opset for domain '{}'", node_->domain);
  }
  opset_ = opset->second;
  inputs_taken_.assign(input_count(), false);
  attributes_taken_.clear();
  auto [reader, schema] = find_definition(*node_, opset_);
  schema.check_form(*node_);
  for (size_t i = 0; i < input_count(); ++i) {
    if (!node_->inputs[i].empty()) schema.check_input(*node_, i, find(node_->inputs[i]));
  }
  reader(*this);
  refuse_leftovers();
  for (size_t i = 0; i < output_count(); ++i) {
    if (!wants_output(i)) continue;
    const std::string& name = node_->outputs[i];
    schema.check_output(*node_, i, find(name));
    if (const auto type = node_->declared_types.find(name); type != node_->declared_types.end())
      check_output({name, type->second}, find(name));
  }
}

void NodeReader::refuse_leftovers() const {
  for (const auto& [name, value] : node_->attributes) {
    if (std::ranges::count(attributes_taken_, &value) == 0 && !is_private_attribute(name)) {
      throw Unsupported("attribute '{}' is not supported", name);
    }
  }
  for (size_t i = 0; i < input_count(); ++i) {
    if (!inputs_taken_[i] && !node_->inputs[i].empty()) {
      throw Unsupported("input {} ('{}') is not supported", i, node_->inputs[i]);
    }
  }
  for (const std::string& name : node_->outputs) {
    if (!name.empty() && !by_name_.contains(name)) {
      throw BadInput("'{}' is an output too many", name);
    }
  }
}

void NodeReader::define(const std::string& name, const Operand& value) {
  if (!by_name_.emplace(name, value).second) throw BadInput("'{}' is defined twice", name);
  give_name(value, name);
}

const Operand& NodeReader::find(const std::string& name) const {
  const auto found = by_name_.find(name);
  if (found == by_name_.end()) throw BadInput("'{}' is not defined", name);
  return found->second;
}

Operand NodeReader::optional_input(size_t index, TypeSet types) {
  if (index >= input_count() || node_->inputs[index].empty()) return {};
  inputs_taken_[index] = true;
  const Operand& found = find(node_->inputs[index]);
  if (!types.contains(found.type)) {
    throw Unsupported("input {} ('{}') is not supported as {}", index, node_->inputs[index],
                      name_of(found.type));
  }
  return found;
}

Operand NodeReader::input(size_t index, TypeSet types) {
  Operand found = optional_input(index, types);
  if (!found) throw BadInput("input {} is missing", index);
  return found;
}

std::vector<Operand> NodeReader::all_inputs() {
  std::vector<Operand> inputs;
  for (size_t i = 0; i < input_count(); ++i) inputs.push_back(input(i));
  return inputs;
}

Integers NodeReader::integer_input(size_t index) { return value_of(input(index)).integers(); }

std::optional<Integers> NodeReader::optional_integer_input(size_t index) {
  if (!optional_input(index)) return std::nullopt;
  return integer_input(index);
}

std::optional<Integers> NodeReader::attribute_or_input(std::string_view name, size_t index,
                                                       int first_opset) {
  return opset_ < first_opset ? attribute<Integers>(name) : optional_integer_input(index);
}

const Attribute* NodeReader::take_attribute(std::string_view name) {
  for (const auto& [key, value] : node_->attributes) {
    if (key == name) return attributes_taken_.emplace_back(&value);
  }
  return nullptr;
}

int64_t NodeReader::integer(std::string_view name, int64_t otherwise) {
  return attribute<int64_t>(name).value_or(otherwise);
}

float NodeReader::real(std::string_view name, float otherwise) {
  return attribute<float>(name).value_or(otherwise);
}

bool NodeReader::flag(std::string_view name, bool otherwise) {
  const int64_t value = integer(name, otherwise ? 1 : 0);
  if (value != 0 && value != 1) throw Unsupported("{} = {} is not supported", name, value);
  return value == 1;
}

std::optional<DataType> NodeReader::data_type(std::string_view name, TypeSet types) {
  const int64_t number = integer(name, 0);
  if (number == 0) return std::nullopt;
  const std::optional<DataType> type = data_type_from_onnx(number);
  if (!type) throw Unsupported("{} = {} is not supported", name, number);
  if (!types.contains(*type)) throw BadInput("{} cannot be {}", name, name_of(*type));
  return type;
}

size_t NodeReader::choice_index(std::string_view name,
                                std::initializer_list<std::string_view> options) {
  const std::optional<std::string> text = attribute<std::string>(name);
  if (!text) return 0;
  const auto* const found = std::ranges::find(options, *text);
  if (found == options.end()) throw Unsupported("{} = '{}' is not supported", name, *text);
  return found - options.begin();
}

bool NodeReader::wants_output(size_t index) const {
  return index < output_count() && !node_->outputs[index].empty();
}

void NodeReader::output(const Operand& value, size_t index) {
  if (wants_output(index)) define(node_->outputs[index], rounds_output_ ? stored(value) : value);
}

}  // namespace exactq::ops
