#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <variant>
#include <vector>

#include "graph/tensor.hpp"

// An ONNX model as its file has it, in plain data. resolve() turns one into a typed Graph.
namespace exactq {

using Attribute = std::variant<int64_t, float, std::string, Tensor, std::vector<int64_t>,
                               std::vector<float>, std::vector<std::string>>;

struct ModelNode {
  std::string op_type;
  std::vector<std::string> inputs;  // An omitted optional input is "".
  std::vector<std::string> outputs;
  std::map<std::string, Attribute> attributes;
  std::string name;
  std::string domain;                              // "" is ONNX's own.
  std::map<std::string, DataType> declared_types;  // Of its outputs, by the file's value_info.
};

// A size, or the name of a symbolic one ("" if it has none).
using Dimension = std::variant<int64_t, std::string>;

// A graph input or output.
struct Port {
  std::string name;
  DataType type = DataType::Float32;
  std::optional<std::vector<Dimension>> shape;  // Nothing if the rank is unknown.
};

struct Model {
  std::map<std::string, int64_t> opsets;  // By domain.
  std::vector<Port> inputs;               // Without those that have an initializer.
  std::vector<Port> outputs;
  std::map<std::string, Tensor> initializers;
  std::vector<ModelNode> nodes;  // In topological order.
  std::string name;
  std::string doc_string;
  std::map<std::string, std::string> metadata;
  std::string source;  // The file that it came from, for messages.
};

}  // namespace exactq
