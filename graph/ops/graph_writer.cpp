#include "graph/ops/graph_writer.hpp"

#include <algorithm>

#include "graph/error.hpp"
#include "graph/limits.hpp"

namespace exactq::ops {
namespace {

template <class... Kinds>
bool is_one_of(const Operator& op) {
  return (std::holds_alternative<Kinds>(op) || ...);
}

bool leaves_unquantized(const Operator& op, const GraphWriter::Inputs& inputs) {
  if (is_one_of<op::Quantize, op::DynamicParameter>(op)) return false;
  if (is_one_of<op::Dequantize>(op)) {
    // Narrow codes are quantized, even where integer arithmetic made them in place of a Q.
    const Operand& codes = inputs.front();
    return codes.unquantized && bit_width(codes.type) > 16;
  }
  return is_one_of<op::Conv, op::MatMul, op::Gemm, op::Softmax, op::Normalize, op::BatchNormalize>(
             op) ||
         std::ranges::any_of(inputs, &Operand::unquantized);
}

}  // namespace

Operand GraphWriter::constant(Tensor value) {
  Operand result{.type = value.type(), .shape = value.shape(), .known = true};
  result.id =
      graph_.add_value({.type = result.type, .shape = result.shape, .constant = std::move(value)});
  return result;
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
  Operand output{kNone, type, std::move(shape), real, true, leaves_unquantized(op, inputs)};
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
      is_one_of<op::Reshape>(node.op) ? graph_.values[node.inputs[0]].constant : Tensor();
  output.id = graph_.add_node(std::move(node), {"", output.type, output.shape, output.real});
  if (reshaped) {
    graph_.values[output.id].constant = reshaped.reshaped(output.shape);
  } else if (output.known && !output.real) {
    graph_.values[output.id].constant = evaluate(region_of(graph_, output.id));
  }
  return output;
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
  const ValueId id = stored(x).id;
  if (const Tensor& value = graph_.values[id].constant) return value;
  supplied_.resize(graph_.values.size());
  pin_if_input(id);
  for (const Region& region : regions_for(graph_, {id})) {
    if (supplied_[region.output]) continue;
    for (const ValueId input : region.inputs) pin_if_input(input);
    supplied_[region.output] = evaluate(region);
  }
  return supplied_[id];
}

Tensor GraphWriter::evaluate(const Region& region) {
  const Value& output = graph_.values[region.output];
  reserve_tensor(output.type, output.shape);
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
  if (reserved_bytes_ > limits::kComputedBytes) {
    throw BadInput("the constants and tables to compute are past the limit of {} bytes",
                   limits::kComputedBytes);
  }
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

Resolved GraphWriter::finish() { return {std::move(graph_), std::move(pinned_inputs_)}; }

}  // namespace exactq::ops
