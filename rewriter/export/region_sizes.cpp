#include "rewriter/export/region_sizes.hpp"

#include <algorithm>
#include <set>

#include "rewriter/export/fragment.hpp"

namespace exactq::exporter {
namespace {

using sizes::Size;

bool is_loose_broadcast(const SizeDependence& sizes, const Node& node) {
  const auto differs = [](const Size& own, const Size& all) {
    return own != all && own != Size{1};
  };
  return is_any_of<op::Binary, op::Sum, op::Where>(node.op) &&
         std::ranges::any_of(node.inputs, [&](ValueId input) {
           const sizes::SizeList& axes = sizes.axes_of(input);
           return !std::equal(axes.rbegin(), axes.rend(), sizes.axes_of(node.output).rbegin(),
                              std::not_fn(differs));
         });
}

bool crops(const Source& source, const ModelNode& pad) {
  const Tensor& pads = source.graph().values[source.value_named(pad.inputs[1])].constant;
  return !pads || std::ranges::any_of(pads.integers(), [](int64_t each) { return each < 0; });
}

// The shapes of the step's parameters, which broadcast to its own.
std::vector<Shape> parameter_shapes(const plan::Step& step) {
  if (const auto* shift = std::get_if<plan::Shift>(&step.action)) return {shift->amount.shape};
  if (const auto* each = std::get_if<plan::Requantize>(&step.action)) return {each->channels.shape};
  if (const auto* each = std::get_if<plan::Staircase>(&step.action)) return {each->channels.shape};
  if (const auto* each = std::get_if<plan::Ratio>(&step.action)) return {each->channels.shape};
  if (std::holds_alternative<plan::Constant>(step.action)) return {step.shape};
  if (const auto* table = std::get_if<plan::Table>(&step.action)) {
    const Shape& shape = table->entries.shape();
    return {Shape(shape.begin() + std::ssize(step.operands), shape.end())};
  }
  const auto* apply = std::get_if<plan::Apply>(&step.action);
  const auto* affine = apply != nullptr ? std::get_if<op::Affine>(&apply->op) : nullptr;
  if (affine == nullptr) return {};
  std::vector<Shape> shapes{affine->offset.shape};
  for (const Array<Rational>& scale : affine->scales) shapes.push_back(scale.shape);
  return shapes;
}

}  // namespace

void refuse_for_sizes(const std::string& cause) {
  throw Inexpressible{"its integer form depends on a symbolic size, through " + cause +
                      "; fix that size with --shape"};
}

RegionSizes::RegionSizes(const Source& source, const Region& region)
    : source_(source), region_(region), values_(region.inputs) {
  const Graph& graph = source.graph();
  for (const NodeId id : region.nodes) check(id);
  for (const ValueId id : values_) {
    for (const Size& size : source.sizes.axes_of(id)) {
      // There a Transpose is a mere Reshape, and any axis broadcasts.
      if (size.varies() && size.value <= 1)
        refuse_for_sizes("an axis that has no more than one element at the sizes tried");
    }
  }
  // A plan takes the terms of a sum through a later operator one by one, at their own shapes. Those
  // can vary even where the sum's shape is fixed. A Where's terms have at least its mask's shape.
  std::set<ValueId> has_loose_terms;
  for (const NodeId id : region.nodes) {
    const Node& node = graph.nodes[id];
    const bool reads_loose_terms = std::ranges::any_of(
        node.inputs, [&](ValueId input) { return has_loose_terms.contains(input); });
    const bool has_whole_mask =
        is_any_of<op::Where>(node.op) &&
        source.sizes.axes_of(node.inputs[0]) == source.sizes.axes_of(node.output);
    if (reads_loose_terms || (is_loose_broadcast(source.sizes, node) && !has_whole_mask))
      has_loose_terms.insert(node.output);
    if (broadcasts_loosely_ && !is_elementwise(node.op) &&
        !is_any_of<op::Quantize, op::Dequantize>(node.op) &&
        (reads_loose_terms || source.follows_sizes(node))) {
      refuse_for_sizes(node.label + ", which is beside a broadcast");
    }
  }
}

void RegionSizes::check(NodeId id) {
  const Graph& graph = source_.graph();
  const Node& node = graph.nodes[id];
  const ModelNode& origin = source_.origin_of(node);
  if (!source_.sizes.keeps_its_form(id)) refuse_for_sizes(node.label);
  broadcasts_loosely_ |= is_loose_broadcast(source_.sizes, node);
  values_.push_back(node.output);
  for (const std::vector<std::string>* names : {&origin.inputs, &origin.outputs}) {
    for (const std::string& name : *names) {
      if (!name.empty()) values_.push_back(source_.value_named(name));
    }
  }
  if (is_any_of<op::Move>(node.op) && source_.follows_sizes(node)) check_selection(node);

  // An offset counts once for each tap inside the input, and dequantized codes have none.
  const auto* pool = std::get_if<op::Pool>(&node.op);
  const auto is_padded = [](const op::WindowAxis& axis) {
    return axis.pad_begin + axis.pad_end > 0;
  };
  if (pool != nullptr && pool->kind == op::Pool::AverageWithPads &&
      source_.sizes.varies(node.inputs[0], 2) && std::ranges::any_of(pool->window, is_padded) &&
      !(graph.values[node.inputs[0]].real &&
        is_any_of<op::Dequantize>(graph.producer(node.inputs[0]).op))) {
    refuse_for_sizes(node.label);
  }
}

// The elements that a node picks here may share a scale that those at other sizes lack. So all that
// it could pick must share one.
void RegionSizes::check_selection(const Node& node) const {
  const Graph& graph = source_.graph();
  const ModelNode& origin = source_.origin_of(node);
  const bool is_pad = origin.op_type == "Pad";
  const bool picks = origin.op_type == "Slice" || origin.op_type == "Split" ||
                     origin.op_type.starts_with("Gather") || (is_pad && crops(source_, origin));
  if (!picks) return;
  const bool has_varying_settings = source_.has_varying_settings(node);
  const auto& tables = std::get<op::Move>(node.op).offsets;
  const bool fills = std::ranges::any_of(tables, [](const std::vector<int64_t>& table) {
    return std::ranges::count(table, op::Move::kFill) != 0;
  });
  if (is_pad && has_varying_settings && !fills) refuse_for_sizes(node.label);
  if (!has_varying_settings && source_.sizes.axes_of(node.inputs[0])[0].varies() &&
      !source_.sizes.varies(node.inputs[0], 1) &&
      source_.sizes.same_size(node.inputs[0], 0, node.output, 0)) {
    return;  // Only the batch varies, and it passes whole.
  }
  if (!graph.values[node.inputs[0]].real) return;
  for (const NodeId id : region_of(graph, node.inputs[0]).nodes) {
    const Node& above = graph.nodes[id];
    const bool is_uniform =
        has_varying_settings
            ? above.op == Operator(op::Dequantize{}) || is_any_of<op::Unary>(above.op)
            : !is_any_of<op::Concat, op::Move, op::Reshape, op::Pool, op::Resample>(above.op);
    if (!is_uniform) refuse_for_sizes(node.label);
  }
}

bool RegionSizes::may_vary(const Shape& shape, size_t axis) const {
  const auto has_shape = [&](ValueId id) { return source_.graph().values[id].shape == shape; };
  // A shape that no value has is put together from the axes of several.
  const bool is_known = std::ranges::any_of(values_, has_shape);
  const size_t from_end = shape.size() - axis;
  return std::ranges::any_of(values_, [&](ValueId id) {
    const sizes::SizeList& axes = source_.sizes.axes_of(id);
    if (axes.size() < from_end || (is_known && !has_shape(id))) return false;
    const Size& size = axes[axes.size() - from_end];
    return size.varies() && size.value == shape[axis];
  });
}

bool RegionSizes::may_vary(const Shape& shape) const {
  for (size_t axis = 0; axis < shape.size(); ++axis) {
    if (may_vary(shape, axis)) return true;
  }
  return false;
}

const Value& RegionSizes::input_shaped(const Shape& shape) const {
  const Graph& graph = source_.graph();
  for (const ValueId input : region_.inputs) {
    const auto agrees = [&](ValueId id) {
      return graph.values[id].shape != shape ||
             source_.sizes.axes_of(id) == source_.sizes.axes_of(input);
    };
    const Value& value = graph.values[input];
    if (value.shape == shape && !value.name.empty() && std::ranges::all_of(values_, agrees))
      return value;
  }
  refuse_for_sizes("a constant that it spreads over a tensor");
}

void RegionSizes::require_uniform_parameters(const plan::Plan& plan) const {
  const Graph& graph = source_.graph();
  const bool shapes_constants = std::ranges::any_of(region_.nodes, [&](NodeId id) {
    return is_any_of<op::Move, op::Reshape>(graph.nodes[id].op) &&
           source_.has_varying_settings(graph.nodes[id]);
  });
  // Weights can have the shape that an activation has at these sizes.
  std::vector<bool> is_weights;
  for (const plan::Step& step : plan.steps) {
    const auto* read = std::get_if<plan::Read>(&step.action);
    const std::vector<Shape> shapes = parameter_shapes(step);
    is_weights.push_back(
        read != nullptr
            ? bool{graph.values[read->value].constant}
            : !shapes_constants && !step.operands.empty() &&
                  std::ranges::all_of(step.operands, [&](plan::Slot x) { return is_weights[x]; }) &&
                  (shapes.empty() || step.shape == plan.steps[step.operands[0]].shape));
    for (const Shape& shape : is_weights.back() ? std::vector<Shape>() : shapes) {
      for (size_t back = 1; back <= shape.size(); ++back) {
        if (shape[shape.size() - back] > 1 && may_vary(step.shape, step.shape.size() - back))
          refuse_for_sizes("scales or offsets that differ along that axis");
      }
    }
  }
}

void RegionSizes::require_varying_axes_untouched(const Node& node) const {
  const sizes::SizeList& from = source_.sizes.axes_of(node.inputs[0]);
  const sizes::SizeList& to = source_.sizes.axes_of(node.output);
  const auto is_kept = [](const Size& a, const Size& b) {
    return a == b || !(a.varies() || b.varies());
  };
  // All that a Resize's settings decide shows in its output's sizes.
  if (!std::ranges::equal(from, to, is_kept) ||
      (source_.has_varying_settings(node) && source_.origin_of(node).op_type != "Resize")) {
    refuse_for_sizes(node.label);
  }
}

}  // namespace exactq::exporter
