#include "rewriter/export/opset.hpp"

#include <algorithm>

#include "graph/context.hpp"
#include "rewriter/export/emit.hpp"

// Of the operators that resolve() reads, only these changed their form before opset 12.
namespace exactq::exporter {
namespace {

[[noreturn]] void refuse(const ModelNode& node) {
  throw Inexpressible{
      fmt::format("integer operators need opset {}, where {} would change its meaning",
                  kOldestOpset, label_of(node))};
}

// Appends the attributes to the inputs, in this order.
void attributes_to_inputs(ModelBuilder& builder, ModelNode& node,
                          std::initializer_list<const char*> names) {
  for (const char* const name : names) {
    const auto entry = node.attributes.extract(name);
    if (entry.empty()) {
      node.inputs.emplace_back();
    } else if (const auto* list = std::get_if<std::vector<int64_t>>(&entry.mapped())) {
      node.inputs.push_back(builder.integers(*list));
    } else {
      node.inputs.push_back(builder.scalar(std::get<float>(entry.mapped())));
    }
  }
}

// Runtimes disagree on where the old Resize takes the nearest element when it shrinks.
void raise_resize(ModelBuilder& builder, ModelNode& node, const Tensor& scales) {
  const auto mode = node.attributes.find("mode");
  const bool is_nearest = mode == node.attributes.end() || mode->second == Attribute("nearest");
  if (is_nearest && (!scales || std::ranges::min(scales.reals()) < 1)) {
    refuse(node);
  }
  node.inputs.insert(node.inputs.begin() + 1, builder.constant(Tensor(DataType::Float32, {0})));
  node.attributes["coordinate_transformation_mode"] = "asymmetric";
  node.attributes["nearest_mode"] = "floor";
}

}  // namespace

Model with_integer_operators(const Source& source) {
  const auto found = source.model.opsets.find("");
  const int64_t opset = found == source.model.opsets.end() ? 0 : found->second;
  ModelBuilder builder(source.model);
  builder.model().opsets[""] = std::max(opset, kOldestOpset);
  const auto input = [&](const ModelNode& node, size_t index) -> const Value& {
    return source.graph().values[source.value_named(node.inputs[index])];
  };
  for (ModelNode& node : builder.model().nodes) {
    const auto is_older = [&](const char* op_type, int64_t change) {
      return node.domain.empty() && node.op_type == op_type && opset < change;
    };
    if (((is_older("Clip", 11) || is_older("Pad", 11)) &&
         input(node, 0).type != DataType::Float32) ||
        (is_older("Dropout", 10) && node.outputs.size() > 1)) {
      refuse(node);
    }
    if (is_older("Clip", 11)) attributes_to_inputs(builder, node, {"min", "max"});
    if (is_older("Pad", 11)) attributes_to_inputs(builder, node, {"pads", "value"});
    if (is_older("Slice", 10)) attributes_to_inputs(builder, node, {"starts", "ends", "axes"});
    if (is_older("Dropout", 12)) attributes_to_inputs(builder, node, {"ratio"});
    if (is_older("Resize", 11)) raise_resize(builder, node, input(node, 1).constant);
  }
  return std::move(builder.model());
}

}  // namespace exactq::exporter
