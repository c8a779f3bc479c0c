#include <algorithm>

#include "rewriter/export/steps.hpp"

namespace exactq::exporter {
namespace {

bool is_placed_by_size(const Source& source, const Node& node) {
  return is_any_of<op::Conv, op::Pool>(node.op) && source.sizes.varies(node.inputs[0], 2) &&
         sizes::places_windows_by_size(source.origin_of(node));
}

}  // namespace

ModelBuilder::Attributes attributes_of(const op::Conv& conv) {
  const auto list = [&](int64_t op::WindowAxis::* field) {
    std::vector<int64_t> values;
    for (const op::WindowAxis& axis : conv.window) values.push_back(axis.*field);
    return values;
  };
  std::vector<int64_t> pads = list(&op::WindowAxis::pad_begin);
  for (const op::WindowAxis& axis : conv.window) pads.push_back(axis.pad_end);
  return {{"kernel_shape", list(&op::WindowAxis::size)},
          {"strides", list(&op::WindowAxis::stride)},
          {"dilations", list(&op::WindowAxis::dilation)},
          {"pads", pads},
          {"group", conv.groups}};
}

ModelBuilder::Attributes attributes_of(const Emitter& emitter, const op::Conv& conv) {
  const Source& source = emitter.source;
  std::vector<ModelBuilder::Attributes> choices;
  for (const NodeId id : emitter.region.nodes) {
    const Node& node = source.graph().nodes[id];
    if (node.op != Operator(conv)) continue;
    choices.push_back(is_placed_by_size(source, node) ? source.origin_of(node).attributes
                                                      : attributes_of(conv));
  }
  // Two nodes that agree at these sizes need not at others.
  if (std::ranges::count(choices, choices.at(0)) != std::ssize(choices)) {
    refuse_for_sizes("the pads of its windows");
  }
  return choices[0];
}

void require_fixed_windows(const Emitter& emitter) {
  for (const NodeId id : emitter.region.nodes) {
    if (is_placed_by_size(emitter.source, emitter.source.graph().nodes[id])) {
      refuse_for_sizes("the pads of its windows");
    }
  }
}

}  // namespace exactq::exporter
