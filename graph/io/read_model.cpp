#include <unordered_map>

#include "graph/context.hpp"
#include "graph/io/messages.hpp"
#include "graph/io/proto.hpp"
#include "graph/io/sort_nodes.hpp"
#include "graph/limits.hpp"
#include "graph/ports.hpp"

namespace exactq::io {
namespace {

Attribute read_attribute(const onnx::AttributeProto& proto, TensorReader& tensors) {
  using Kind = onnx::AttributeProto;
  if (!proto.ref_attr_name().empty()) throw BadInput("is a reference outside a function");
  switch (proto.type()) {
    case Kind::INT:
      return int64_t{proto.i()};
    case Kind::FLOAT:
      return proto.f();
    case Kind::STRING:
      return proto.s();
    case Kind::TENSOR:
      return tensors.read(proto.t());
    case Kind::INTS:
      return std::vector<int64_t>(proto.ints().begin(), proto.ints().end());
    case Kind::FLOATS:
      return std::vector<float>(proto.floats().begin(), proto.floats().end());
    case Kind::STRINGS:
      return std::vector<std::string>(proto.strings().begin(), proto.strings().end());
    case Kind::UNDEFINED:
      throw BadInput("has no type");
    case Kind::GRAPH:
    case Kind::GRAPHS:
      throw Unsupported("operators with subgraphs are not supported");
    case Kind::SPARSE_TENSOR:
    case Kind::SPARSE_TENSORS:
      throw Unsupported("sparse tensors are not supported");
    default:
      throw Unsupported("type {} is not supported", Kind::AttributeType_Name(proto.type()));
  }
}

ModelNode read_node(const onnx::NodeProto& proto, TensorReader& tensors) {
  ModelNode node{proto.op_type(),
                 {proto.input().begin(), proto.input().end()},
                 {proto.output().begin(), proto.output().end()},
                 {},
                 proto.name(),
                 canonical_domain(proto.domain())};
  if (node.op_type.empty()) throw BadInput("{}: has no operator", label_of(node));
  for (const onnx::AttributeProto& attribute : proto.attribute()) {
    try {
      if (!node.attributes.emplace(attribute.name(), read_attribute(attribute, tensors)).second) {
        throw BadInput("is given twice");
      }
    } catch (const Error&) {
      rethrow_at(fmt::format("{}: attribute '{}'", label_of(node), attribute.name()));
    }
  }
  return node;
}

std::vector<Dimension> read_dimensions(const onnx::TensorShapeProto& proto) {
  // Some exporters write -1 for a size that is not known.
  constexpr int64_t kUnknownSize = -1;
  std::vector<Dimension> dimensions;
  Shape smallest;
  for (const auto& dimension : proto.dim()) {
    const bool fixed = dimension.has_dim_value() && dimension.dim_value() != kUnknownSize;
    smallest.push_back(fixed ? dimension.dim_value() : 1);
    dimensions.push_back(fixed ? Dimension(smallest.back()) : Dimension(dimension.dim_param()));
  }
  limits::check_shape(smallest);
  return dimensions;
}

Port read_port(const onnx::ValueInfoProto& proto, std::string_view role) {
  try {
    if (proto.name().empty()) throw BadInput("has no name");
    const onnx::TypeProto& type = proto.type();
    if (type.has_sparse_tensor_type()) throw Unsupported("sparse tensors are not supported");
    if (!type.has_tensor_type() && type.value_case() != onnx::TypeProto::VALUE_NOT_SET) {
      throw Unsupported("sequences, maps and optionals are not supported");
    }
    const int number = type.tensor_type().elem_type();
    Port port{proto.name(),
              number == 0 && role == "output" ? kUndeclaredType : read_data_type(number)};
    if (type.tensor_type().has_shape()) port.shape = read_dimensions(type.tensor_type().shape());
    return port;
  } catch (const Error&) {
    rethrow_at(fmt::format("{} '{}'", role, proto.name()));
  }
}

std::map<std::string, Tensor> read_initializers(const ParsedModel& parsed, TensorReader& tensors) {
  const onnx::GraphProto& graph = parsed.proto.graph();
  if (!graph.sparse_initializer().empty()) {
    throw Unsupported("initializer '{}': sparse tensors are not supported",
                      graph.sparse_initializer(0).values().name());
  }
  std::map<std::string, Tensor> initializers;
  for (int i = 0; i < graph.initializer_size(); ++i) {
    const onnx::TensorProto& tensor = graph.initializer(i);
    const std::string_view raw_data = parsed.raw_data.empty() ? "" : parsed.raw_data[i];
    try {
      const Tensor value = tensors.read(tensor, raw_data);
      // Tools that merge graphs repeat shared weights, and runtimes accept that.
      if (initializers.emplace(tensor.name(), value).first->second != value)
        throw BadInput("is defined twice, with different values");
    } catch (const Error&) {
      rethrow_at(fmt::format("initializer '{}'", tensor.name()));
    }
  }
  return initializers;
}

std::map<std::string, int64_t> read_opsets(const onnx::ModelProto& proto) {
  if (proto.opset_import().empty()) throw BadInput("imports no opset; it may be truncated");
  std::map<std::string, int64_t> opsets;
  for (const onnx::OperatorSetIdProto& opset : proto.opset_import()) {
    // ONNX binds nodes to the highest version that is imported.
    int64_t& version = opsets[canonical_domain(opset.domain())];
    version = std::max<int64_t>(version, opset.version());
  }
  return opsets;
}

void check_declaration(const onnx::ValueInfoProto& input, const Tensor& initializer) {
  const onnx::TypeProto::Tensor& declared = input.type().tensor_type();
  const bool is_retyped =
      declared.elem_type() != 0 && data_type_from_onnx(declared.elem_type()) != initializer.type();
  const bool is_reshaped =
      declared.has_shape() &&
      !takes_shape({.shape = read_dimensions(declared.shape())}, initializer.shape());
  if (!is_retyped && !is_reshaped) return;
  throw BadInput("input '{}' is declared with another {} than its initializer has", input.name(),
                 is_retyped ? "type" : "shape");
}

// Runtimes refuse a wrong type there, but not a stale shape. An output's own declaration comes
// first, and a Constant's value.
void read_declared_types(const onnx::GraphProto& graph, std::vector<ModelNode>& nodes) {
  std::unordered_map<std::string_view, DataType> types;
  for (const onnx::ValueInfoProto& value : graph.value_info()) {
    if (const auto type = data_type_from_onnx(value.type().tensor_type().elem_type()))
      types[value.name()] = *type;
  }
  for (const onnx::ValueInfoProto& output : graph.output()) types.erase(output.name());
  for (ModelNode& node : nodes) {
    if (node.op_type == "Constant") continue;
    for (const std::string& name : node.outputs) {
      if (const auto type = types.find(name); type != types.end())
        node.declared_types[name] = type->second;
    }
  }
}

void check_count(int64_t count, std::string_view what) {
  if (count > limits::kNodes)
    throw BadInput("has {} {}, past the limit of {}", count, what, limits::kNodes);
}

// Protobuf refuses deep nesting too, but does not say why.
void check_nesting(std::string_view graph, int depth) {
  if (depth > limits::kGraphNesting)
    throw BadInput("its subgraphs are nested past the limit of {}", limits::kGraphNesting);
  for (const std::string_view node : values_of_field(onnx::GraphProto::kNodeFieldNumber, graph)) {
    for (const std::string_view attribute :
         values_of_field(onnx::NodeProto::kAttributeFieldNumber, node)) {
      for (const std::string_view inner :
           values_of_field(onnx::AttributeProto::kGFieldNumber, attribute)) {
        check_nesting(inner, depth + 1);
      }
    }
  }
}

}  // namespace

ParsedModel parse_binary_model(std::string_view bytes) {
  using onnx::GraphProto;
  ParsedModel parsed;
  for (const std::string_view part :
       merge_except(onnx::ModelProto::kGraphFieldNumber, bytes, parsed.proto)) {
    GraphProto& graph = *parsed.proto.mutable_graph();
    // A node of two bytes takes a hundred times that once it is parsed.
    check_count(graph.node_size() + count_of_field(GraphProto::kNodeFieldNumber, part), "nodes");
    check_count(
        graph.initializer_size() + count_of_field(GraphProto::kInitializerFieldNumber, part),
        "initializers");
    check_nesting(part, 0);
    for (const std::string_view tensor :
         merge_except(GraphProto::kInitializerFieldNumber, part, graph)) {
      parsed.raw_data.push_back(parse_tensor(tensor, *graph.add_initializer()));
    }
  }
  return parsed;
}

Model read_model(ParsedModel parsed, const std::filesystem::path& file) {
  onnx::ModelProto& proto = parsed.proto;
  if (!proto.has_graph()) throw BadInput("has no graph: it is truncated, or not an ONNX model");
  inline_functions(proto);
  const onnx::GraphProto& graph = proto.graph();
  check_count(graph.node_size(), "nodes");
  TensorReader tensors(file);
  Model model{.opsets = read_opsets(proto),
              .initializers = read_initializers(parsed, tensors),
              .name = graph.name(),
              .doc_string = proto.doc_string(),
              .source = file.string()};
  for (const auto& entry : proto.metadata_props()) model.metadata[entry.key()] = entry.value();
  model.nodes.reserve(graph.node_size());
  for (const onnx::NodeProto& node : graph.node()) model.nodes.push_back(read_node(node, tensors));
  read_declared_types(graph, model.nodes);
  for (const ModelNode& node : model.nodes) {
    // ONNX Runtime needs no import for its own domains, which have only one version.
    if (!node.domain.empty()) model.opsets.try_emplace(node.domain, 1);
  }
  for (const onnx::ValueInfoProto& input : graph.input()) {
    const auto initializer = model.initializers.find(input.name());
    if (initializer == model.initializers.end()) {
      model.inputs.push_back(read_port(input, "input"));
    } else {
      check_declaration(input, initializer->second);
    }
  }
  for (const onnx::ValueInfoProto& output : graph.output()) {
    model.outputs.push_back(read_port(output, "output"));
  }
  if (model.outputs.empty()) throw BadInput("its graph has no outputs");
  sort_nodes(model);
  return model;
}

}  // namespace exactq::io
