#include "driver/judging/resize.hpp"

#include "graph/builder.hpp"

namespace exactq::judging {
namespace {

constexpr size_t kScales = 2;
constexpr size_t kSizes = 3;

bool aligns_corners_by_scales(const ModelNode& node) {
  const auto mode = node.attributes.find("coordinate_transformation_mode");
  return node.op_type == "Resize" && mode != node.attributes.end() &&
         mode->second == Attribute("align_corners") &&
         (node.inputs.size() <= kSizes || node.inputs[kSizes].empty());
}

}  // namespace

std::optional<Model> with_integer_lengths(const Model& model, const Graph& graph) {
  std::map<int, Shape> results;  // By the model's node.
  for (const Node& node : graph.nodes) {
    if (aligns_corners_by_scales(model.nodes[node.origin]))
      results[node.origin] = graph.values[node.output].shape;
  }
  if (results.empty()) return std::nullopt;
  ModelBuilder builder(model);
  for (const auto& [origin, shape] : results) {
    ModelNode& node = builder.model().nodes[origin];
    node.inputs.resize(kSizes + 1);
    node.inputs[kScales].clear();
    node.inputs[kSizes] = builder.integers(shape);
    node.attributes.erase("axes");
    node.attributes.erase("keep_aspect_ratio_policy");
  }
  return std::move(builder.model());
}

}  // namespace exactq::judging
