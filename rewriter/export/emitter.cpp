#include "rewriter/export/emitter.hpp"

#include <algorithm>

#include "rewriter/export/fit.hpp"
#include "rewriter/export/steps.hpp"

namespace exactq::exporter {
namespace {

Integers constant_of(const Tensor& tensor) { return known(Constant{tensor}); }

Integers constant_of(const Array<Rational>& whole) {
  const auto to_integer = [](const Rational& x) { return x.get_num().get_si(); };
  return known(map_arrays<int64_t>(to_integer, whole));
}

// One of the model's nodes may rearrange codes before its region starts, or after it ends.
Integers rearranged(Emitter& emitter, const Node& node, const Integers& x) {
  const Shape& shape = emitter.source.graph().values[node.output].shape;
  if (const auto* move = std::get_if<op::Move>(&node.op);
      move != nullptr && node.inputs.size() == 1) {
    return moved(emitter, *move, x, known(0), shape);
  }
  if (node.op == Operator(op::Reshape{})) return reshaped(emitter, x, shape);
  throw Inexpressible{"it is only a part of " + node.label};
}

Integers stored_input(Emitter& emitter, ValueId id) {
  const Graph& graph = emitter.source.graph();
  const Value& value = graph.values[id];
  if (emitter.source.sizes.hides_a_node(id)) refuse_for_sizes("a node that reads " + value.name);
  if (value.constant) return constant_of(value.constant);
  if (!value.name.empty() && is_integer(value.type)) {
    return {emitter.writer.import(value.name), {value.type}, range_of(value.type), value.shape};
  }
  if (is_float(value.type) || value.producer == kNone)
    refuse_for_sizes("a constant that is worked out from it");
  return rearranged(emitter, graph.producer(id),
                    stored_input(emitter, graph.producer(id).inputs[0]));
}

// Of two nodes that do the same at these sizes.
bool agree_at_every_size(const Source& source, const Node& a, const Node& b) {
  if (!source.follows_sizes(a) && !source.follows_sizes(b)) return true;
  const auto same_axes = [&](ValueId x, ValueId y) {
    return source.sizes.axes_of(x) == source.sizes.axes_of(y);
  };
  const auto same_setting = [&](const std::string& x, const std::string& y) {
    if (x == y || x.empty() || y.empty()) return x == y;
    const Tensor& value = source.graph().values[source.value_named(x)].constant;
    return value && value == source.graph().values[source.value_named(y)].constant;
  };
  const ModelNode& x = source.origin_of(a);
  const ModelNode& y = source.origin_of(b);
  return same_axes(a.inputs[0], b.inputs[0]) && same_axes(a.output, b.output) &&
         (is_any_of<op::Reshape>(a.op) ||
          (x.op_type == y.op_type && x.attributes == y.attributes &&
           std::equal(x.inputs.begin() + 1, x.inputs.end(), y.inputs.begin() + 1, y.inputs.end(),
                      same_setting)));
}

class StepWriter {
 public:
  StepWriter(Emitter& emitter, Slot slot)
      : emitter_(emitter), writer_(emitter.writer), slot_(slot), step_(emitter.plan.steps[slot]) {}

  Integers operator()(const plan::Read& read) { return stored_input(emitter_, read.value); }
  Integers operator()(const plan::Constant& constant) { return constant_of(constant.value); }
  Integers operator()(const plan::Apply& apply) { return std::visit(*this, apply.op); }

  Integers operator()(const plan::Shift& shift) {
    return add(writer_, operand(0), known(shift.amount));
  }

  Integers operator()(const plan::Requantize& requantize) {
    if (emitter_.target == Target::QLinear) {
      if (std::optional<Integers> codes = as_qlinear(emitter_, slot_)) return std::move(*codes);
    }
    std::vector<Range> ranges;
    for (size_t i = 0; i < step_.operands.size(); ++i) ranges.push_back(range_of_operand(i));
    const plan::Formula& formula = emitter_.emission.formulas[slot_] =
        fit_formula(requantize, ranges);
    return rounded(writer_, formula, emitter_.operands(step_));
  }

  Integers operator()(const plan::Table& table) {
    std::vector<Integers> places;
    for (size_t i = 0; i < step_.operands.size(); ++i) {
      places.push_back(add(writer_, operand(i), known(-range_of_operand(i).low)));
    }
    return tabulated(writer_, table, places);
  }

  Integers operator()(const plan::Staircase& stairs) {
    return searched(writer_, stairs, operand(0));
  }
  Integers operator()(const plan::Ratio& ratio) {
    return divided(writer_, ratio, emitter_.operands(step_));
  }

  Integers operator()(const op::Affine& affine) {
    Integers sum = constant_of(affine.offset);
    for (size_t i = 0; i < affine.scales.size(); ++i) {
      sum = add(writer_, multiply(writer_, operand(i), constant_of(affine.scales[i])), sum);
    }
    return sum;
  }

  Integers operator()(const op::Unary& unary) {
    if (unary.kind != op::Unary::Relu) throw Inexpressible{kNoOperator};
    return clamped(writer_, operand(0), Array(step_.range));
  }

  Integers operator()(const op::Binary& binary) {
    const std::vector<Integers> x = emitter_.operands(step_);
    if (binary.kind == op::Binary::Mul) return multiply(writer_, x[0], x[1]);
    if (binary.kind == op::Binary::Max) return larger(writer_, x[0], x[1]);
    if (binary.kind == op::Binary::Min) return smaller(writer_, x[0], x[1]);
    throw Inexpressible{kNoOperator};
  }

  Integers operator()(const op::Where&) {
    const std::vector<Integers> x = emitter_.operands(step_);
    return choose(writer_, x[0], x[1], x[2]);
  }

  Integers operator()(const op::Concat& concat) {
    const std::vector<Integers> parts = emitter_.operands(step_);
    const Holding holding = shared_holding(parts);
    ModelBuilder::Names names;
    for (const Integers& part : parts) names.push_back(held(writer_, part, holding));
    return {writer_.node("Concat", names, {{"axis", int64_t{concat.axis}}}), holding,
            hull_of(parts), step_.shape};
  }

  Integers operator()(const op::Gather& gather) {
    const std::vector<Integers> x = emitter_.operands(step_);
    // An embedding table stays as narrow as its codes.
    const bool is_bytes = x[0].values && x[0].range.high - x[0].range.low <= UINT8_MAX;
    const Holding holding =
        is_bytes ? Holding{DataType::UInt8, x[0].range.low} : shared_holding({x[0]});
    return {writer_.node("Gather",
                         {held(writer_, x[0], holding), held(writer_, x[1], {DataType::Int64})},
                         {{"axis", int64_t{gather.axis}}}),
            holding, x[0].range, step_.shape};
  }

  Integers operator()(const op::Move& move) {
    const std::vector<Integers> x = emitter_.operands(step_);
    return moved(emitter_, move, x[0], x.size() > 1 ? x[1] : known(0), step_.shape);
  }

  Integers operator()(const op::Conv& conv) {
    const std::vector<Integers> x = emitter_.operands(step_);
    return convolved(emitter_, conv, x[0], x[1], step_);
  }

  Integers operator()(const op::MatMul&) {
    const std::vector<Integers> x = emitter_.operands(step_);
    return matrix_product(writer_, x[0], x[1], step_);
  }

  Integers operator()(const op::Reshape&) { return reshaped(emitter_, operand(0), step_.shape); }
  Integers operator()(const op::Pool& pool) { return pooled(emitter_, pool, operand(0), step_); }
  Integers operator()(const op::Reduce& all) { return reduced(writer_, all, operand(0), step_); }
  Integers operator()(const op::TopK& top) { return ranked(writer_, top, operand(0), step_); }

  // The rest compute with floats.
  Integers operator()(const auto&) { throw Inexpressible{kNoOperator}; }

 private:
  static constexpr const char* kNoOperator = "a step of its plan has no integer operator";

  const Integers& operand(size_t i) { return emitter_.result(step_.operands[i]); }
  Range range_of_operand(size_t i) const { return emitter_.plan.steps[step_.operands[i]].range; }

  Emitter& emitter_;
  FragmentWriter& writer_;
  const Slot slot_;
  const plan::Step& step_;
};

}  // namespace

Emitter::Emitter(const Source& from, const Region& part, const plan::Plan& steps, Target aim)
    : source(from),
      region(part),
      plan(steps),
      target(aim),
      sizes(from, part),
      writer(from.model.opsets.at("")),
      results_(steps.steps.size()) {}

const Integers& Emitter::result(Slot slot) {
  if (!results_[slot]) {
    const plan::Step& step = plan.steps[slot];
    Integers x = expanded(std::visit(StepWriter(*this, slot), step.action), step.shape);
    if (step.domain == plan::Domain::Integer) {
      x.range = {std::max(x.range.low, step.range.low), std::min(x.range.high, step.range.high)};
    }
    results_[slot] = std::move(x);
  }
  return *results_[slot];
}

std::vector<Integers> Emitter::operands(const plan::Step& step) {
  std::vector<Integers> all;
  for (const Slot operand : step.operands) all.push_back(result(operand));
  return all;
}

std::string Emitter::tensor(const std::string& name) {
  if (name.empty()) return name;
  const Tensor& constant = source.graph().values[source.value_named(name)].constant;
  return constant ? writer.constant(constant) : writer.import(name);
}

const Node* Emitter::node_for(const Operator& op, const Shape& from, const Shape& to) const {
  const Graph& graph = source.graph();
  const Node* first = nullptr;
  for (const NodeId id : region.nodes) {
    const Node& node = graph.nodes[id];
    if (node.op != op || graph.values[node.inputs[0]].shape != from ||
        graph.values[node.output].shape != to) {
      continue;
    }
    if (first == nullptr) first = &node;
    if (!agree_at_every_size(source, *first, node)) refuse_for_sizes(node.label);
  }
  return first;
}

// A shape that follows a symbolic size is taken from an input that has it.
Integers Emitter::expanded(const Integers& x, const Shape& shape) {
  if (x.shape == shape) return x;
  return expanded(x, shape,
                  sizes.may_vary(shape)
                      ? writer.node("Shape", {writer.import(sizes.input_shaped(shape).name)})
                      : writer.integers(shape));
}

Integers Emitter::expanded(const Integers& x, const Shape& shape, const std::string& sizes_name) {
  const Holding holding = shared_holding({x});
  return {writer.node("Expand", {held(writer, x, holding), sizes_name}), holding, x.range, shape};
}

Integers Emitter::broadcast_to_inputs(Integers x) {
  Shape fixed;
  for (const sizes::Size& size : source.sizes.axes_of(region.output))
    fixed.push_back(size.varies() ? 1 : size.value);
  for (const ValueId id : region.inputs) {
    if (!source.sizes.varies(id) || !source.sizes.varies(region.output)) continue;
    const std::string& name = source.graph().values[id].name;
    if (name.empty()) refuse_for_sizes("a broadcast");
    x = expanded(x, x.shape, writer.node("Shape", {writer.import(name)}));
  }
  return element_count(fixed) == 1 ? x : expanded(x, x.shape, writer.integers(fixed));
}

Emission emit(const Source& source, const Region& region, const plan::Plan& plan, Target target) {
  const Graph& graph = source.graph();
  Emitter emitter(source, region, plan, target);
  emitter.sizes.require_uniform_parameters(plan);
  Integers result = emitter.result(static_cast<Slot>(plan.steps.size()) - 1);
  for (const NodeId id : region.nodes) {
    const Node& node = graph.nodes[id];
    if (is_any_of<op::Move>(node.op) && source.follows_sizes(node) &&
        !emitter.repeated.contains(emitter.node_for(node.op, graph.values[node.inputs[0]].shape,
                                                    graph.values[node.output].shape))) {
      emitter.sizes.require_varying_axes_untouched(node);
    }
  }
  if (emitter.sizes.broadcasts_loosely()) result = emitter.broadcast_to_inputs(result);
  const Value* output = &graph.values[region.output];
  while (output->name.empty()) {
    const Node& maker = graph.nodes[output->producer];
    const NodeId next = output->producer + 1;
    if (next == std::ssize(graph.nodes) || graph.nodes[next].inputs != std::vector{maker.output}) {
      throw Inexpressible{"it is only a part of " + maker.label};
    }
    result = rearranged(emitter, graph.nodes[next], result);
    output = &graph.values[graph.nodes[next].output];
  }
  const std::string codes = held(emitter.writer, result, {output->type});
  emitter.emission.fragment =
      std::move(emitter.writer).finish(codes, output->name, graph.producer(region.output).origin);
  return std::move(emitter.emission);
}

}  // namespace exactq::exporter
