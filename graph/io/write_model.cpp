#include <array>
#include <unordered_set>

#include "graph/io/proto.hpp"
#include "graph/ports.hpp"

namespace exactq::io {
namespace {

// The oldest that has the model's opset, since a runtime refuses a newer one than it knows.
int64_t ir_version_for(const Model& model) {
  constexpr int64_t kOldestVersion = 5;
  constexpr std::array kFirstOpsetOfEachLaterVersion{11, 12, 15, 19, 21, 23, 24, 25};
  const auto opset = model.opsets.find("");
  if (opset == model.opsets.end()) return kOldestVersion;
  // With com.microsoft's Q and DQ, 4-bit tensors can come before the opset that brought them.
  constexpr int64_t kFirstOpsetWith4Bits = 21;
  const auto is_4_bits = [](DataType type) { return bit_width(type) == 4; };
  const bool has_4_bits = std::ranges::any_of(model.inputs, is_4_bits, &Port::type) ||
                          std::ranges::any_of(model.initializers, is_4_bits, [](const auto& entry) {
                            return entry.second.type();
                          });
  const int64_t needed = std::max(opset->second, has_4_bits ? kFirstOpsetWith4Bits : 0);
  return kOldestVersion + std::ranges::count_if(kFirstOpsetOfEachLaterVersion,
                                                [&](int first) { return first <= needed; });
}

struct AttributeWriter {
  onnx::AttributeProto& proto;
  const TensorWriter& tensors;

  void operator()(int64_t value) const {
    proto.set_type(onnx::AttributeProto::INT);
    proto.set_i(value);
  }
  void operator()(float value) const {
    proto.set_type(onnx::AttributeProto::FLOAT);
    proto.set_f(value);
  }
  void operator()(const std::string& value) const {
    proto.set_type(onnx::AttributeProto::STRING);
    proto.set_s(value);
  }
  void operator()(const Tensor& value) const {
    proto.set_type(onnx::AttributeProto::TENSOR);
    tensors.write(value, *proto.mutable_t());
  }
  void operator()(const std::vector<int64_t>& values) const {
    proto.set_type(onnx::AttributeProto::INTS);
    proto.mutable_ints()->Add(values.begin(), values.end());
  }
  void operator()(const std::vector<float>& values) const {
    proto.set_type(onnx::AttributeProto::FLOATS);
    proto.mutable_floats()->Add(values.begin(), values.end());
  }
  void operator()(const std::vector<std::string>& values) const {
    proto.set_type(onnx::AttributeProto::STRINGS);
    for (const std::string& value : values) proto.add_strings(value);
  }
};

void write_node(const ModelNode& node, const TensorWriter& tensors, onnx::NodeProto& proto) {
  proto.set_op_type(node.op_type);
  if (!node.domain.empty()) proto.set_domain(node.domain);
  for (const std::string& name : node.inputs) proto.add_input(name);
  for (const std::string& name : node.outputs) proto.add_output(name);
  for (const auto& [name, value] : node.attributes) {
    onnx::AttributeProto& attribute = *proto.add_attribute();
    attribute.set_name(name);
    std::visit(AttributeWriter{attribute, tensors}, value);
  }
}

void write_port(const Port& port, onnx::ValueInfoProto& proto) {
  proto.set_name(port.name);
  if (port.type == kUndeclaredType) return;
  onnx::TypeProto::Tensor& type = *proto.mutable_type()->mutable_tensor_type();
  type.set_elem_type(static_cast<int>(port.type));
  if (!port.shape) return;
  onnx::TensorShapeProto& shape = *type.mutable_shape();
  for (const Dimension& dimension : *port.shape) {
    auto& written = *shape.add_dim();
    if (const auto* size = std::get_if<int64_t>(&dimension)) {
      written.set_dim_value(*size);
    } else if (const auto& name = std::get<std::string>(dimension); !name.empty()) {
      written.set_dim_param(name);
    }
  }
}

void write_graph(const Model& model, const TensorWriter& tensors, onnx::GraphProto& proto) {
  proto.set_name(model.name.empty() ? "graph" : model.name);
  std::unordered_set<std::string_view> names;
  for (const ModelNode& node : model.nodes) {
    onnx::NodeProto& written = *proto.add_node();
    write_node(node, tensors, written);
    // ONNX wants the names of nodes to differ, and ONNX Runtime insists.
    if (!node.name.empty() && names.insert(node.name).second) written.set_name(node.name);
  }
  for (const auto& [name, value] : model.initializers) {
    onnx::TensorProto& tensor = *proto.add_initializer();
    tensor.set_name(name);
    tensors.write(value, tensor);
  }
  for (const Port& port : model.inputs) write_port(port, *proto.add_input());
  for (const Port& port : model.outputs) write_port(port, *proto.add_output());
}

}  // namespace

onnx::ModelProto write_model(const Model& model, const TensorWriter& tensors) {
  onnx::ModelProto proto;
  proto.set_ir_version(ir_version_for(model));
  proto.set_producer_name("exactq");
  if (!model.doc_string.empty()) proto.set_doc_string(model.doc_string);
  for (const auto& [domain, version] : model.opsets) {
    onnx::OperatorSetIdProto& opset = *proto.add_opset_import();
    opset.set_domain(domain);
    opset.set_version(version);
  }
  for (const auto& [key, value] : model.metadata) {
    onnx::StringStringEntryProto& entry = *proto.add_metadata_props();
    entry.set_key(key);
    entry.set_value(value);
  }
  write_graph(model, tensors, *proto.mutable_graph());
  return proto;
}

}  // namespace exactq::io
