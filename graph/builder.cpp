#include "graph/builder.hpp"

#include <utility>

#include "graph/ports.hpp"

namespace exactq {

ModelBuilder::ModelBuilder(int64_t opset) { model_.opsets[""] = opset; }

ModelBuilder::ModelBuilder(Model start) : model_(std::move(start)) {
  for (const Port& input : model_.inputs) uses_[input.name];
  for (const Port& output : model_.outputs) uses_[output.name];
  for (const auto& [name, value] : model_.initializers) uses_[name];
  for (const ModelNode& node : model_.nodes) {
    for (const std::string& name : node.outputs) uses_[name];
  }
}

std::string ModelBuilder::fresh_name(const std::string& stem) {
  const auto [entry, is_new] = uses_.try_emplace(stem);
  if (is_new) return stem;
  while (true) {
    std::string name = stem + '_' + std::to_string(++entry->second);
    if (uses_.try_emplace(name).second) return name;
  }
}

std::string ModelBuilder::input(const std::string& stem, DataType type, const Shape& shape) {
  return model_.inputs.emplace_back(fixed_port(fresh_name(stem), type, shape)).name;
}

std::string ModelBuilder::constant(Tensor value, const std::string& stem) {
  return model_.initializers.emplace(fresh_name(stem), std::move(value)).first->first;
}

std::string ModelBuilder::scalar(float value) {
  return constant(Tensor::of_reals(DataType::Float32, {}, {value}));
}

std::string ModelBuilder::scalar(DataType integer_type, int64_t value) {
  return constant(Tensor::of_integers(integer_type, {}, {value}));
}

std::string ModelBuilder::integers(const std::vector<int64_t>& values) {
  return constant(Tensor::of_integers(DataType::Int64, {std::ssize(values)}, values));
}

std::string ModelBuilder::node(const std::string& op_type, Names inputs, Attributes attributes) {
  return node_with_outputs(1, op_type, std::move(inputs), std::move(attributes)).front();
}

ModelBuilder::Names ModelBuilder::node_with_outputs(size_t count, const std::string& op_type,
                                                    Names inputs, Attributes attributes) {
  ModelNode node{op_type, std::move(inputs), {}, std::move(attributes)};
  if (const size_t dot = op_type.rfind('.'); dot != std::string::npos) {
    node.domain = op_type.substr(0, dot);
    node.op_type = op_type.substr(dot + 1);
    model_.opsets.try_emplace(node.domain, 1);
  }
  for (size_t i = 0; i < count; ++i) node.outputs.push_back(fresh_name(node.op_type));
  return model_.nodes.emplace_back(std::move(node)).outputs;
}

std::string ModelBuilder::quantize(const std::string& x, float scale, DataType type,
                                   int64_t zero_point) {
  return node("QuantizeLinear", {x, scalar(scale), scalar(type, zero_point)});
}

std::string ModelBuilder::dequantize(const std::string& x, float scale, DataType type,
                                     int64_t zero_point) {
  return node("DequantizeLinear", {x, scalar(scale), scalar(type, zero_point)});
}

void ModelBuilder::output(const std::string& name, DataType type) {
  model_.outputs.push_back({name, type});
}

void ModelBuilder::output(const std::string& name, DataType type, const Shape& shape) {
  model_.outputs.push_back(fixed_port(name, type, shape));
}

}  // namespace exactq
