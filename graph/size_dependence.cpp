#include "graph/size_dependence.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <unordered_map>

namespace exactq {
namespace {

using sizes::any_varies;
using sizes::Operands;
using sizes::Tracked;

// One pass over the model. Names are followed as well as values, since a node that does nothing at
// these sizes gives a value a second name.
class Tracker {
 public:
  Tracker(const Model& model, const Graph& graph, sizes::Pins& pins)
      : hidden(graph.values.size()), model_(model), graph_(graph), pins_(pins) {
    for (ValueId id = 0; id < std::ssize(graph.values); ++id) {
      values.push_back({sizes::fixed(graph.values[id].shape)});
      ids_.emplace(graph.values[id].name, id);
    }
    ids_.insert(graph.aliases.begin(), graph.aliases.end());
    if (!track_inputs()) return;
    for (const auto& [name, value] : model.initializers) named_[name] = values[ids_.at(name)];
    std::vector<std::vector<const Node*>> parts(model.nodes.size());
    for (const Node& node : graph.nodes) {
      if (!is_rounding(node.output)) parts[node.origin].push_back(&node);
    }
    for (size_t i = 0; i < parts.size(); ++i) track(model.nodes[i], parts[i]);
    for (ValueId id = 0; id < std::ssize(values); ++id) {
      values[id] = Tracked(values[unrounded(id)]);
      hidden[id] = hidden[unrounded(id)];
    }
  }

  std::vector<Tracked> values;
  std::vector<bool> hidden;

 private:
  // A rounding is made when a consumer first wants it, and shares all that its operand has.
  bool is_rounding(ValueId id) const {
    return graph_.values[id].producer != kNone && is_any_of<op::Round>(graph_.producer(id).op);
  }
  ValueId unrounded(ValueId id) const {
    return is_rounding(id) ? graph_.producer(id).inputs[0] : id;
  }

  // A name for an unknown that no other graph has.
  std::string own(const std::string& name, size_t axis) const {
    return fmt::format("{} {}[{}]", fmt::ptr(&graph_), name, axis);
  }

  bool track_inputs() {
    bool varies = false;
    for (size_t i = 0; i < model_.inputs.size(); ++i) {
      sizes::SizeList& axes = values[graph_.inputs[i]].axes;
      for (size_t axis = 0; axis < axes.size(); ++axis) {
        // Runtimes let one name have another size on another axis.
        if (const std::optional<std::string> name = size_name(model_.inputs[i], axis))
          axes[axis] =
              sizes::unknown(fmt::format("symbol {} on {}", *name, axis), axes[axis].value);
      }
      pins_.apply(axes);
      varies |= any_varies(axes);
      named_[model_.inputs[i].name] = values[graph_.inputs[i]];
    }
    return varies;
  }

  Tracked settled(Tracked tracked, bool is_opaque, const std::string& name) const {
    if (is_opaque || tracked.is_opaque) {
      tracked = {std::move(tracked.axes), true, {}, true};
      for (size_t axis = 0; axis < tracked.axes.size(); ++axis) {
        tracked.axes[axis] = sizes::unknown(own(name, axis), tracked.axes[axis].value);
      }
    } else {
      pins_.apply(tracked.axes);
    }
    return tracked;
  }

  void track(const ModelNode& node, const std::vector<const Node*>& parts) {
    Operands inputs;
    std::map<ValueId, const Tracked*> given;
    bool is_opaque = false;
    bool varies = false;
    for (const std::string& name : node.inputs) {
      sizes::Operand& input = inputs.emplace_back();
      if (name.empty()) continue;
      input = {&graph_.values[ids_.at(name)], &named_.at(name), name};
      const Tracked* first = given.emplace(unrounded(ids_.at(name)), input.tracked).first->second;
      is_opaque |= input.tracked->is_opaque || *first != *input.tracked;
      varies |= input.tracked->contents_vary || any_varies(input.axes());
    }
    const auto current = [&](ValueId id) {
      const auto found = given.find(unrounded(id));
      return found != given.end() ? found->second : &values[unrounded(id)];
    };

    std::set<const Tracked*> read;
    for (const Node* part : parts) {
      if (!varies) break;
      Operands operands;
      for (const ValueId id : part->inputs) {
        if (!given.contains(unrounded(id)) && graph_.values[id].producer == kNone)
          track_made_up(node, inputs, id);
        operands.push_back(
            {&graph_.values[id], current(id), fmt::format("{} {}", node.outputs[0], id)});
        read.insert(current(id));
      }
      const Value& output = graph_.values[part->output];
      Tracked result =
          is_opaque ? values[part->output] : track_part(node, inputs, *part, operands, output);
      values[part->output] = settled(std::move(result), is_opaque, std::to_string(part->output));
    }

    for (size_t i = 0; i < node.outputs.size(); ++i) {
      const std::string& name = node.outputs[i];
      if (name.empty()) continue;
      const ValueId id = unrounded(ids_.at(name));
      Tracked result = *current(id);
      if (varies && !is_opaque && !track_shaping(node, inputs, i, result, pins_)) {
        read.insert(current(id));
        result.is_opaque = takes_a_varying_setting(node, inputs, read);
      }
      result = settled(std::move(result), is_opaque, name);
      result.contents_vary |= graph_.values[id].constant && any_varies(result.axes);
      if (given.contains(id)) {
        note_second_name(node, inputs, id, *given.at(id), result);
      } else {
        values[id] = result;
        if (varies && only_reshapes_here(node, parts, inputs, result))
          hidden[unrounded(parts[0]->inputs[0])] = true;
      }
      named_[name] = std::move(result);
    }
  }

  Tracked track_part(const ModelNode& node, const Operands& inputs, const Node& part,
                     const Operands& operands, const Value& output) {
    Tracked result = track_typed(part, node, operands, output, pins_);
    if (!is_any_of<op::Move>(part.op) || !node.op_type.starts_with("Gather")) return result;
    // Constant indices are read as one flat list.
    const sizes::Size count = sizes::product(inputs[1].axes());
    const auto axis = sizes::attribute_of<int64_t>(node, "axis", 0);
    if (node.op_type == "Gather") {
      result.axes = inputs[0].axes();
      (axis < 0 ? result.axes.end() : result.axes.begin())[axis] = count;
    } else {
      result.axes = {count};
    }
    if (inputs[1].tracked->contents_vary) result = {std::move(result.axes), true};
    return result;
  }

  // The triangles and the counts that readers make up.
  void track_made_up(const ModelNode& node, const Operands& inputs, ValueId id) {
    Tracked& made = values[id];
    const sizes::SizeList& x = inputs[0].axes();
    if (made.axes.empty()) {
      made.contents_vary = node.op_type == "ReduceMean";
    } else if (node.op_type == "Trilu") {
      made.axes.assign(x.end() - 2, x.end());
      made.contents_vary = any_varies(made.axes) || has_varying_setting(inputs);
    } else if (node.op_type == "CumSum") {
      made.axes.assign(2, sizes::derived(own(node.outputs[0] + " sums", 0), x, made.axes[0].value));
      made.contents_vary = true;
    }
  }

  static bool has_varying_setting(const Operands& inputs) {
    return std::any_of(inputs.begin() + 1, inputs.end(),
                       [](const sizes::Operand& x) { return x && x.tracked->contents_vary; });
  }

  // An input that no part reads, such as a list of axes, went into the making of the parts.
  static bool takes_a_varying_setting(const ModelNode& node, const Operands& inputs,
                                      const std::set<const Tracked*>& read) {
    return node.op_type != "CastLike" && std::ranges::any_of(inputs, [&](const sizes::Operand& x) {
             return x && x.tracked->contents_vary &&
                    std::ranges::none_of(read, [&](const Tracked* y) { return *y == *x.tracked; });
           });
  }

  // A Move that leaves each element in place at these sizes is read as no more than a Reshape.
  static bool only_reshapes_here(const ModelNode& node, const std::vector<const Node*>& parts,
                                 const Operands& inputs, const Tracked& result) {
    const bool gathers = node.op_type.starts_with("Gather");
    return (gathers || node.op_type == "Expand") && parts.size() == 1 &&
           is_any_of<op::Reshape>(parts[0]->op) &&
           (sizes::product(result.axes) != sizes::product(inputs[0].axes()) ||
            (gathers && has_varying_setting(inputs)));
  }

  void note_second_name(const ModelNode& node, const Operands& inputs, ValueId id,
                        const Tracked& before, const Tracked& after) {
    const bool only_shapes =
        node.op_type == "Reshape" || node.op_type == "Expand" || node.op_type == "CastLike";
    if (after.axes == before.axes && (only_shapes || !has_varying_setting(inputs))) return;
    hidden[id] = true;
    values[id].contents_vary |= after.contents_vary;
    values[id].is_opaque |= after.is_opaque;
    for (size_t axis = 0; axis < after.axes.size(); ++axis) {
      if (after.axes[axis] != before.axes[axis])
        values[id].axes[axis] =
            sizes::unknown(own(node.outputs[0] + " or its input", axis), after.axes[axis].value);
    }
  }

  const Model& model_;
  const Graph& graph_;
  sizes::Pins& pins_;
  std::unordered_map<std::string, ValueId> ids_;
  std::unordered_map<std::string, Tracked> named_;
};

// Whether the number of terms, or their weights, follow a size.
class FormRule {
 public:
  FormRule(const SizeDependence& sizes, const Node& node, const ModelNode& origin)
      : sizes_(sizes), node_(node), origin_(origin), x_(node.inputs[0]) {}

  bool operator()(const op::Conv&) const { return sizes_.varies(node_.inputs[1]); }
  bool operator()(const op::MatMul&) const { return sizes_.axes_of(x_).back().varies(); }
  bool operator()(const op::Gemm& gemm) const { return along({gemm.transpose_a ? 0 : 1}); }
  bool operator()(const op::Normalize& op) const { return along(op.axes); }
  bool operator()(const op::TopK& top) const { return sizes_.varies_along(node_.output, top.axis); }

  bool operator()(const op::Reduce& reduce) const {
    return (reduce.kind == op::Reduce::Sum || reduce.kind == op::Reduce::Mean) &&
           along(reduce.axes);
  }

  bool operator()(const op::Softmax& softmax) const {
    const auto axes = sizes_.axes_of(x_).begin();
    return any_varies({axes + softmax.first_axis, axes + softmax.end_axis});
  }

  bool operator()(const op::Resample& resample) const {
    for (int axis = 0; axis < std::ssize(sizes_.axes_of(x_)); ++axis) {
      const bool changes = std::ranges::count(resample.axes, axis, &op::Resample::Axis::axis) != 0;
      if (changes ? along({axis}) || sizes_.varies_along(node_.output, axis)
                  : !sizes_.same_size(x_, axis, node_.output, axis)) {
        return true;
      }
    }
    return false;
  }

  bool operator()(const op::Pool& pool) const {
    if (pool.kind >= op::Pool::MaxIndex) return sizes_.varies(x_);
    const bool is_placed = sizes::places_windows_by_size(origin_);
    for (int axis = 2; axis < std::ssize(pool.window) + 2; ++axis) {
      const op::WindowAxis& window = pool.window[axis - 2];
      const int64_t pad = std::max(window.pad_begin, window.pad_end);
      // A maximum needs one tap inside the input; an average counts them.
      const bool may_miss = pad >= window.size || (window.dilation > 1 && (pad > 0 || is_placed));
      const bool may_be_short = is_placed || (pool.kind == op::Pool::Average && pad > 0);
      if (along({axis}) && (pool.kind == op::Pool::Max ? may_miss : may_be_short)) return true;
    }
    return false;
  }

  bool operator()(const auto&) const { return false; }

 private:
  bool along(const std::vector<int>& axes) const {
    return std::ranges::any_of(axes, [&](int axis) { return sizes_.varies_along(x_, axis); });
  }

  const SizeDependence& sizes_;
  const Node& node_;
  const ModelNode& origin_;
  const ValueId x_;
};

}  // namespace

SizeDependence::SizeDependence(const Model& model, const Graph& graph) {
  // A later node can pin a size that an earlier one took as free.
  sizes::Pins pins;
  size_t pinned = 0;
  do {
    pinned = pins.count();
    Tracker tracker(model, graph, pins);
    values_ = std::move(tracker.values);
    hidden_ = std::move(tracker.hidden);
  } while (pins.count() > pinned);

  for (size_t id = 0; id < values_.size(); ++id)
    varying_constants_.push_back(graph.values[id].constant && values_[id].contents_vary);
  for (const Node& node : graph.nodes) {
    const auto is_hidden = [&](ValueId id) { return hidden_[id]; };
    const auto is_varying = [&](ValueId id) { return varying_constants_[id]; };
    keeps_form_.push_back(!values_[node.output].is_opaque &&
                          std::ranges::none_of(node.inputs, is_hidden) &&
                          !std::visit(FormRule(*this, node, model.nodes[node.origin]), node.op));
    is_alike_.push_back(keeps_form_.back() && std::ranges::none_of(node.inputs, is_varying));
  }
}

bool SizeDependence::varies(ValueId value, size_t first) const {
  const sizes::SizeList& axes = axes_of(value);
  return first < axes.size() && std::any_of(axes.begin() + static_cast<int64_t>(first), axes.end(),
                                            std::mem_fn(&sizes::Size::varies));
}

bool SizeDependence::is_alike_at_every_size(const Region& region) const {
  return std::ranges::all_of(region.nodes, [&](NodeId node) { return is_alike_[node]; });
}

}  // namespace exactq
