#include <algorithm>
#include <map>

#include "graph/error.hpp"
#include "graph/io/messages.hpp"
#include "graph/io/proto.hpp"
#include "graph/limits.hpp"

namespace exactq::io {
namespace {

using NodeProtos = google::protobuf::RepeatedPtrField<onnx::NodeProto>;
using AttributesByName = std::map<std::string, onnx::AttributeProto>;

// These fields are newer than the oldest ONNX classes that exactq builds with.
constexpr int kNodeOverloadField = 8;
constexpr int kFunctionDefaultsField = 11;
constexpr int kFunctionOverloadField = 13;

std::vector<std::string> field_by_number(const google::protobuf::Message& message, int number) {
  const std::string bytes = message.SerializeAsString();
  const std::vector<std::string_view> values = values_of_field(number, bytes);
  return {values.begin(), values.end()};
}

std::string function_key(const std::string& domain, const std::string& name,
                         const std::vector<std::string>& overload) {
  return fmt::format("{}:{}:{}", canonical_domain(domain), name,
                     overload.empty() ? "" : overload[0]);
}

// What inlining makes of a node, the calls on the way included.
struct Growth {
  int64_t nodes = 0;
  int64_t bytes = 0;

  void add(Growth more) {
    nodes += more.nodes;
    bytes += more.bytes;
    if (nodes <= limits::kNodes && bytes <= limits::kInlinedBytes) return;
    throw BadInput("its functions expand past the limit of {} nodes or {} bytes", limits::kNodes,
                   limits::kInlinedBytes);
  }
};

struct LocalFunction {
  const onnx::FunctionProto* proto;
  AttributesByName defaults;
  std::optional<Growth> growth;  // Of one call, once it is known.
};

// What the names in a function's body mean for one call.
class CallScope {
 public:
  CallScope(const onnx::NodeProto& call, const LocalFunction& function, std::string prefix)
      : prefix_(std::move(prefix)), attributes_(function.defaults) {
    const onnx::FunctionProto& body = *function.proto;
    if (call.input_size() > body.input_size() || call.output_size() > body.output_size()) {
      throw BadInput("{} ({}): has more inputs or outputs than its function", call.name(),
                     body.name());
    }
    for (int i = 0; i < body.input_size(); ++i) {
      names_[body.input(i)] = i < call.input_size() ? call.input(i) : "";
    }
    for (int i = 0; i < call.output_size(); ++i) {
      if (call.output(i).empty() || names_.emplace(body.output(i), call.output(i)).second) continue;
      onnx::NodeProto& copy = *copies_.Add();
      copy.set_op_type("Identity");
      copy.add_input(names_[body.output(i)]);
      copy.add_output(call.output(i));
    }
    for (const onnx::AttributeProto& given : call.attribute()) {
      if (!attributes_.contains(given.name()) &&
          std::ranges::count(body.attribute(), given.name()) == 0) {
        throw BadInput("{} ({}): its function has no attribute '{}'", call.name(), body.name(),
                       given.name());
      }
      attributes_[given.name()] = given;
    }
  }

  onnx::NodeProto bind(const onnx::NodeProto& inner) const {
    onnx::NodeProto node = inner;
    if (!node.name().empty()) node.set_name(prefix_ + node.name());
    for (std::string& name : *node.mutable_input()) name = outer_name(name);
    for (std::string& name : *node.mutable_output()) name = outer_name(name);
    node.clear_attribute();
    for (const onnx::AttributeProto& attribute : inner.attribute()) {
      if (attribute.ref_attr_name().empty()) {
        *node.add_attribute() = attribute;
      } else if (const auto given = attributes_.find(attribute.ref_attr_name());
                 given != attributes_.end()) {
        (*node.add_attribute() = given->second).set_name(attribute.name());
      }
    }
    return node;
  }

  // For the outputs that repeat an input or another output.
  const NodeProtos& copies() const { return copies_; }

 private:
  std::string outer_name(const std::string& name) const {
    const auto found = names_.find(name);
    if (found != names_.end()) return found->second;
    return name.empty() ? name : prefix_ + name;
  }

  std::string prefix_;
  AttributesByName attributes_;
  std::map<std::string, std::string> names_;
  NodeProtos copies_;
};

class Inliner {
 public:
  explicit Inliner(onnx::ModelProto& model) : model_(model) {
    for (const onnx::FunctionProto& proto : model.functions()) {
      LocalFunction function{&proto};
      for (const std::string& bytes : field_by_number(proto, kFunctionDefaultsField)) {
        onnx::AttributeProto attribute;
        if (!attribute.ParseFromString(bytes))
          throw BadInput("function {} is corrupt", proto.name());
        function.defaults[attribute.name()] = attribute;
      }
      const std::string key = function_key(proto.domain(), proto.name(),
                                           field_by_number(proto, kFunctionOverloadField));
      if (!functions_.emplace(key, std::move(function)).second) {
        throw BadInput("function {} is defined twice", proto.name());
      }
    }
  }

  // Refuses calls without end, and too many, before any is inlined.
  Growth foresee(const NodeProtos& nodes, int depth) {
    Growth total;
    for (const onnx::NodeProto& node : nodes) {
      total.add({1, depth == 0 ? 0 : static_cast<int64_t>(node.ByteSizeLong())});
      LocalFunction* const function = called_by(node, depth);
      if (function == nullptr) continue;
      if (!function->growth) function->growth = foresee(function->proto->node(), depth + 1);
      total.add(*function->growth);
    }
    return total;
  }

  // Appends the node to the graph, or what it calls.
  void expand(onnx::NodeProto node, int depth) {
    // Names and attributes that a call passes down can make a node larger than was foreseen.
    grown_.add({1, depth == 0 ? 0 : static_cast<int64_t>(node.ByteSizeLong())});
    const LocalFunction* const function = called_by(node, depth);
    if (function == nullptr) {
      *model_.mutable_graph()->add_node() = std::move(node);
      return;
    }
    import_opsets(*function->proto);
    const CallScope scope(node, *function, fmt::format("{}#{}/", node.op_type(), grown_.nodes));
    for (const onnx::NodeProto& inner : function->proto->node())
      expand(scope.bind(inner), depth + 1);
    for (const onnx::NodeProto& copy : scope.copies()) expand(copy, depth + 1);
  }

 private:
  LocalFunction* called_by(const onnx::NodeProto& node, int depth) {
    const auto found = functions_.find(
        function_key(node.domain(), node.op_type(), field_by_number(node, kNodeOverloadField)));
    if (found == functions_.end()) return nullptr;
    if (depth == limits::kFunctionNesting) {
      throw BadInput("function {} calls itself, or is nested past the limit of {}", node.op_type(),
                     limits::kFunctionNesting);
    }
    return &found->second;
  }

  void import_opsets(const onnx::FunctionProto& function) {
    for (const onnx::OperatorSetIdProto& wanted : function.opset_import()) {
      const auto present = std::ranges::find(
          model_.opset_import(), canonical_domain(wanted.domain()),
          [](const onnx::OperatorSetIdProto& opset) { return canonical_domain(opset.domain()); });
      if (present == model_.opset_import().end()) {
        *model_.add_opset_import() = wanted;
      } else if (present->version() != wanted.version()) {
        throw Unsupported("function {} imports opset {}, and the model opset {}", function.name(),
                          wanted.version(), present->version());
      }
    }
  }

  onnx::ModelProto& model_;
  std::map<std::string, LocalFunction> functions_;
  Growth grown_;
};

}  // namespace

void inline_functions(onnx::ModelProto& proto) {
  if (proto.functions().empty()) return;
  NodeProtos nodes;
  nodes.Swap(proto.mutable_graph()->mutable_node());
  Inliner inliner(proto);
  inliner.foresee(nodes, 0);
  for (onnx::NodeProto& node : nodes) inliner.expand(std::move(node), 0);
}

}  // namespace exactq::io
