#include "graph/ops/graph_writer.hpp"

#include <algorithm>

#include "graph/error.hpp"
#include "graph/limits.hpp"
#include "graph/memory.hpp"

namespace exactq::ops {
namespace {

bool leaves_unquantized(const Operator& op, const GraphWriter::Inputs& inputs, DataType type) {
  if (is_any_of<op::Quantize, op::DynamicParameter>(op)) return false;
  // Narrow codes are quantized, even where integer arithmetic made them in place of a Q.
  if (is_integer(type) && type != Bool && bit_width(type) <= 16) return false;
  if (is_any_of<op::Dequantize>(op)) {
    const Operand& codes = inputs.front();
    return codes.unquantized && bit_width(codes.type) > 16;
  }
  return is_any_of<op::Conv, op::MatMul, op::Gemm, op::Softmax, op::Normalize, op::BatchNormalize>(
             op) ||
         std::ranges::any_of(inputs, &Operand::unquantized);
}

// The inputs, with the outputs or with the largest tensor between them.
int64_t least_bytes_to_run(const Graph& graph) {
  const auto bytes_of = [&](ValueId id) {
    const Value& value = graph.values[id];
    return value.real || value.constant ? 0 : element_count(value.shape) * element_size(value.type);
  };
  int64_t inputs = 0;
  int64_t outputs = 0;
  int64_t largest = 0;
  for (const ValueId id : graph.inputs) inputs += bytes_of(id);
  for (const ValueId id : graph.outputs)
    outputs += id < std::ssize(graph.inputs) ? 0 : bytes_of(id);
  for (const Node& node : graph.nodes) largest = std::max(largest, bytes_of(node.output));
  return inputs + std::max(outputs, largest);
}

}  // namespace

Operand GraphWriter::constant(Tensor value) {
  Operand result{.type = value.type(), .shape = value.shape(), .known = true};
  result.id =
      graph_.add_value({.type = result.type, .shape = result.shape, .constant = std::move(value)});
  return result;
}

Operand GraphWriter::given(Tensor value) {
  given_bytes_ += std::ssize(value.bytes());
  return constant(std::move(value));
}

Operand GraphWriter::filled(DataType type, Shape shape, double value) {
  reserve_tensor(type, shape);
  Tensor tensor = Tensor::zeros(type, std::move(shape));
  for (int64_t i = 0; value != 0 && i < tensor.size(); ++i) tensor.set_real(i, value);
  return constant(std::move(tensor));
}

Operand GraphWriter::integers(Shape shape, const std::vector<int64_t>& values) {
  return constant(Tensor::of_integers(Int64, std::move(shape), values));
}

Operand GraphWriter::emit(Operator op, const Inputs& inputs, DataType type, Shape shape) {
  const bool real = is_float(type) && std::ranges::any_of(inputs, &Operand::real);
  return emit_as(real, std::move(op), inputs, type, std::move(shape));
}

Operand GraphWriter::emit_as(bool real, Operator op, const Inputs& inputs, DataType type,
                             Shape shape) {
  limits::check_shape(shape);
  Operand output{kNone, type, std::move(shape), real, true, leaves_unquantized(op, inputs, type)};
  Node node{std::move(op), {}, kNone, origin_, label_};
  node.inputs.reserve(inputs.size());
  for (const Operand& input : inputs) {
    if (!input) continue;
    node.inputs.push_back(input.id);
    output.known &= input.known;
  }
  return append(std::move(node), std::move(output));
}

Operand GraphWriter::append(Node node, Operand output) {
  const Tensor reshaped =
      is_any_of<op::Reshape>(node.op) ? graph_.values[node.inputs[0]].constant : Tensor();
  output.id = graph_.add_node(std::move(node), {"", output.type, output.shape, output.real});
  if (reshaped) {
    graph_.values[output.id].constant = reshaped.reshaped(output.shape);
  } else if (output.known && !output.real) {
    fold(region_of(graph_, output.id));
  }
  return output;
}

// A large constant waits until it is needed, so that a model past the limits is refused before
// time goes into it.
void GraphWriter::fold(Region region) {
  constexpr int64_t kMostElementsAtOnce = 1 << 16;
  const Value& output = graph_.values[region.output];
  reserve_tensor(output.type, output.shape);
  const auto is_small = [&](NodeId node) {
    return element_count(graph_.values[graph_.nodes[node].output].shape) <= kMostElementsAtOnce;
  };
  const auto is_ready = [&](ValueId input) { return bool{graph_.values[input].constant}; };
  if (std::ranges::all_of(region.nodes, is_small) && std::ranges::all_of(region.inputs, is_ready)) {
    graph_.values[region.output].constant = evaluate(region);
  } else {
    waiting_.push_back(std::move(region));
  }
}

void GraphWriter::fold_waiting() {
  for (const Region& region : std::exchange(waiting_, {}))
    graph_.values[region.output].constant = evaluate(region);
}

Tensor GraphWriter::constant_of(const Operand& x) {
  if (x.known && !x.real && !graph_.values[x.id].constant) fold_waiting();
  return graph_.values[x.id].constant;
}

Operand GraphWriter::reshape(const Operand& x, Shape shape) {
  return shape == x.shape ? x : emit(op::Reshape{}, {x}, x.type, std::move(shape));
}

Operand GraphWriter::stored(const Operand& x) {
  if (!x.real) return x;
  if (const auto found = roundings_.find(x.id); found != roundings_.end()) return found->second;
  // Consumers share the rounding, so it belongs to the node that made the value.
  const Node& producer = graph_.producer(x.id);
  Operand rounded = x;
  rounded.real = false;
  return roundings_[x.id] = append({op::Round{}, {x.id}, kNone, producer.origin, producer.label},
                                   std::move(rounded));
}

Tensor GraphWriter::value_of(const Operand& x) {
  const Operand rounded = stored(x);
  if (Tensor value = constant_of(rounded)) return value;
  fold_waiting();
  const ValueId id = rounded.id;
  supplied_.resize(graph_.values.size());
  pin_if_input(id);
  for (const Region& region : regions_for(graph_, {id})) {
    if (supplied_[region.output]) continue;
    for (const ValueId input : region.inputs) pin_if_input(input);
    reserve_tensor(graph_.values[region.output].type, graph_.values[region.output].shape);
    supplied_[region.output] = evaluate(region);
  }
  return supplied_[id];
}

Tensor GraphWriter::evaluate(const Region& region) {
  supplied_.resize(graph_.values.size());
  return evaluate_(graph_, region, supplied_);
}

void GraphWriter::pin_if_input(ValueId id) {
  if (id >= std::ssize(graph_.inputs)) return;
  if (!supplied_[id]) {
    throw BadInput("a shape depends on the value of input '{}'; supply that input",
                   graph_.values[id].name);
  }
  const auto place = std::ranges::lower_bound(pinned_inputs_, id);
  if (place == pinned_inputs_.end() || *place != id) pinned_inputs_.insert(place, id);
}

void GraphWriter::reserve_bytes(int64_t count) {
  reserved_bytes_ += count;
  const int64_t limit = limits::kComputedBytes + limits::kComputedBytesForEachGiven * given_bytes_;
  if (reserved_bytes_ > limit)
    throw BadInput("the constants and tables to compute are past the limit of {} bytes", limit);
}

void GraphWriter::reserve_tensor(DataType type, const Shape& shape) {
  limits::check_shape(shape);
  reserve_bytes(element_count(shape) * element_size(type));
}

Operand GraphWriter::add_input(const Port& port, const InputFacts& facts) {
  graph_.inputs.push_back(graph_.add_value({.type = port.type, .shape = facts.shape}));
  supplied_.push_back(facts.value);
  return {graph_.inputs.back(), port.type, facts.shape};
}

void GraphWriter::begin_node(int origin, std::string label) {
  origin_ = origin;
  label_ = std::move(label);
}

void GraphWriter::give_name(const Operand& x, const std::string& name) {
  if (graph_.values[x.id].name.empty()) {
    graph_.values[x.id].name = name;
  } else {
    graph_.aliases.emplace_back(name, x.id);
  }
}

void GraphWriter::add_output(const Operand& x, const std::string& name) {
  const Operand output = stored(x);
  graph_.outputs.push_back(output.id);
  if (!x.real) return;
  // The name passes from the real value to its rounding.
  const bool was_alias = std::erase(graph_.aliases, std::pair(name, x.id)) != 0;
  const bool was_name = graph_.values[x.id].name == name;
  if (was_name) graph_.values[x.id].name.clear();
  if (was_name || was_alias) give_name(output, name);
}

Resolved GraphWriter::finish() {
  check_memory_for(given_bytes_ + least_bytes_to_run(graph_));
  fold_waiting();
  return {std::move(graph_), std::move(pinned_inputs_)};
}

}  // namespace exactq::ops
