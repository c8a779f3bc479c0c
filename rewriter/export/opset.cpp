#include "rewriter/export/opset.hpp"

#include <algorithm>

#include "graph/context.hpp"
#include "rewriter/export/fragment.hpp"

namespace exactq::exporter {
namespace {

int64_t own_opset(const Model& model) {
  return model.opsets.contains("") ? model.opsets.at("") : 0;
}

// Clip, Min, Max and MaxPool take integers from opset 12, and Cast takes 4 bits from 21.
int64_t needed_opset(const Graph& graph) {
  const auto has_four_bits = [](const Value& value) {
    return !value.constant && bit_width(value.type) == 4;
  };
  return std::ranges::any_of(graph.values, has_four_bits) ? 21 : 12;
}

// Knows every change of form or meaning, up to opset 21, in the operators that resolve() reads.
class OpsetRaise {
 public:
  explicit OpsetRaise(const Source& source)
      : source_(source),
        builder_(source.model),
        from_(own_opset(source.model)),
        to_(needed_opset(source.graph())) {}

  Model run() && {
    builder_.model().opsets[""] = to_;
    for (ModelNode& node : builder_.model().nodes) {
      if (!node.domain.empty()) continue;
      if (!keeps_meaning(node)) {
        throw Inexpressible{
            fmt::format("integer operators need opset {}, where {} would change its meaning", to_,
                        label_of(node))};
      }
      convert(node);
    }
    return std::move(builder_.model());
  }

 private:
  bool passes(const ModelNode& node, std::string_view op_type, int64_t change) const {
    return node.op_type == op_type && from_ < change && change <= to_;
  }

  const Value& input(const ModelNode& node, size_t index) const {
    return source_.graph().values[source_.value_named(node.inputs[index])];
  }

  static Attribute attribute(const ModelNode& node, const char* name, const Attribute& otherwise) {
    return node.attributes.contains(name) ? node.attributes.at(name) : otherwise;
  }

  bool keeps_meaning(const ModelNode& node) const {
    if (passes(node, "Clip", 11) || passes(node, "Pad", 11))
      return input(node, 0).type == DataType::Float32;
    if (passes(node, "Dropout", 10)) return node.outputs.size() == 1;
    if (passes(node, "Softmax", 13) || passes(node, "LogSoftmax", 13)) {
      const auto axis = std::get<int64_t>(attribute(node, "axis", int64_t{1}));
      return axis == -1 || axis == std::ssize(input(node, 0).shape) - 1;
    }
    // The old Resize takes another nearest element when it shrinks than when it grows.
    if (passes(node, "Resize", 11) && attribute(node, "mode", "nearest") == Attribute("nearest")) {
      const Tensor& scales = input(node, 1).constant;
      return scales && std::ranges::min(scales.reals()) >= 1;
    }
    return !passes(node, "Resize", 13) || attribute(node, "coordinate_transformation_mode", "") !=
                                              Attribute("tf_half_pixel_for_nn");
  }

  void convert(ModelNode& node) {
    if (passes(node, "Slice", 10)) to_inputs(node, {"starts", "ends", "axes"});
    if (passes(node, "Clip", 11)) to_inputs(node, {"min", "max"});
    if (passes(node, "Pad", 11)) to_inputs(node, {"pads", "value"});
    if (passes(node, "Dropout", 12)) to_inputs(node, {"ratio"});
    if (passes(node, "Split", 13)) to_inputs(node, {"split"});
    for (const char* const op_type : {"Squeeze", "Unsqueeze", "ReduceSum"}) {
      if (passes(node, op_type, 13)) to_inputs(node, {"axes"});
    }
    for (const char* const op_type : {"ReduceMax", "ReduceMean", "ReduceMin"}) {
      if (passes(node, op_type, 18)) to_inputs(node, {"axes"});
    }
    if (passes(node, "Split", 18) && (node.inputs.size() < 2 || node.inputs[1].empty())) {
      node.attributes["num_outputs"] = std::ssize(node.outputs);
    }
    if (passes(node, "Resize", 11)) {
      node.inputs.insert(node.inputs.begin() + 1,
                         builder_.constant(Tensor(DataType::Float32, {0})));
      node.attributes["coordinate_transformation_mode"] = "asymmetric";
      node.attributes["nearest_mode"] = "floor";
    }
  }

  // Appends these attributes to the inputs.
  void to_inputs(ModelNode& node, std::initializer_list<const char*> names) {
    for (const char* const name : names) {
      const auto entry = node.attributes.extract(name);
      if (entry.empty()) {
        node.inputs.emplace_back();
      } else if (const auto* list = std::get_if<std::vector<int64_t>>(&entry.mapped())) {
        node.inputs.push_back(builder_.integers(*list));
      } else {
        node.inputs.push_back(builder_.scalar(std::get<float>(entry.mapped())));
      }
    }
    while (node.inputs.back().empty()) node.inputs.pop_back();
  }

  const Source& source_;
  ModelBuilder builder_;
  const int64_t from_;
  const int64_t to_;
};

}  // namespace

bool needs_later_opset(const Source& source) {
  return own_opset(source.model) < needed_opset(source.graph());
}

Model with_later_opset(const Source& source) { return OpsetRaise(source).run(); }

}  // namespace exactq::exporter
