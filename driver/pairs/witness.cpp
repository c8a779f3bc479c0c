#include "driver/pairs/witness.hpp"

#include "driver/cutter.hpp"
#include "driver/pairs/ports.hpp"
#include "driver/samples.hpp"
#include "graph/error.hpp"
#include "prover/movement.hpp"

namespace exactq {
namespace {

using prover::pairing::Link;
using prover::pairing::Part;
using prover::pairing::PartValues;

// Floats that a Q of constant parameters takes to these codes.
Tensor dequantized(const Graph& graph, const Node& quantize, const Tensor& codes) {
  const Value& x = graph.values[quantize.inputs[0]];
  const Tensor& scale = graph.values[quantize.inputs[1]].constant;
  const Tensor& zero_point = graph.values[quantize.inputs[2]].constant;
  const op::Granularity granularity = std::get<op::Quantize>(quantize.op).granularity;
  if (x.real || !is_float(x.type) || !scale || !zero_point || granularity.block_size != 0)
    return {};
  const int64_t inner = scale.size() > 1 ? split_at(x.shape, granularity.axis).inner : 1;
  Tensor floats(x.type, x.shape);
  for (int64_t i = 0; i < floats.size(); ++i) {
    const int64_t channel = i / inner % scale.size();
    const double value = (codes.real_at(i) - zero_point.real_at(channel)) * scale.real_at(channel);
    floats.set_real(i, representable(value, x.type));
  }
  return floats;
}

// Changes the node's first input, which is `before`, so that it gives `wanted`. Empty if it cannot.
Tensor undone(const Graph& graph, const Node& node, const Tensor& before, const Tensor& wanted) {
  if (std::holds_alternative<op::Quantize>(node.op)) return dequantized(graph, node, wanted);
  if (std::holds_alternative<op::Reshape>(node.op)) return wanted.reshaped(before.shape());
  const auto* move = std::get_if<op::Move>(&node.op);
  if (move == nullptr) return {};
  Tensor result = before.clone();
  for (int64_t i = 0; i < wanted.size(); ++i) {
    const int64_t source = prover::source_of(*move, i);
    if (source != op::Move::kFill) result.set_real(source, wanted.real_at(i));
  }
  return result;
}

// Model inputs that should give the part its inputs in `wanted`.
std::optional<std::vector<Tensor>> solved_inputs(const CheckedModel& checked, const Part& part,
                                                 const PartValues& wanted) {
  const Graph& graph = checked.graph();
  Tensors tensors = checked.sample.tensors;
  for (const Link& link : part.inputs) {
    ValueId id = link.value;
    Tensor value = wanted.at(id);
    for (; value && graph.values[id].producer != kNone; id = graph.producer(id).inputs[0])
      value = undone(graph, graph.producer(id), tensors[graph.producer(id).inputs[0]], value);
    if (!value) return std::nullopt;
    tensors[id] = value;
  }
  std::vector<Tensor> inputs;
  for (const ValueId id : graph.inputs) inputs.push_back(tensors[id]);
  return inputs;
}

bool is_output(const Graph& graph, ValueId id) {
  return std::ranges::count(graph.outputs, id) != 0;
}

// The whole model, with the part's output among its own. Nothing unless that is `expected`.
std::optional<Case> whole_case(const CheckedModel& checked, const Part& part,
                               const std::vector<Tensor>& inputs, const PartValues& expected) {
  const Graph& graph = checked.graph();
  Tensors tensors;
  try {
    tensors = checked.program.run_oracle_keeping_all(inputs);
  } catch (const NoMeaning&) {
    return expected.at(part.output) ? std::nullopt : std::optional(Case{checked.model, {{inputs}}});
  } catch (const Undecided&) {
    return std::nullopt;
  }
  if (!expected.at(part.output) || !checked.program.accepts(inputs) ||
      tensors[part.output] != expected.at(part.output))
    return std::nullopt;
  Model model = checked.model;
  std::vector<ValueId> outputs = graph.outputs;
  if (!is_output(graph, part.output)) {
    outputs.push_back(part.output);
    model.outputs.push_back(port_of(graph.values[part.output]));
  }
  DataSet data{inputs};
  for (const ValueId id : outputs) data.outputs.push_back(tensors[id]);
  return Case{std::move(model), {std::move(data)}};
}

Case part_case(const CheckedModel& checked, const Part& part, const PartValues& values) {
  const Graph& graph = checked.graph();
  const Value& output = graph.values[part.output];
  if (part.regions.empty()) {
    const Model bare{.opsets = checked.model.opsets,
                     .outputs = {port_of(output)},
                     .initializers = {{output.name, values.at(part.output)}}};
    return {bare, {{{}, {values.at(part.output)}}}};
  }
  const auto is_input = [&](ValueId id) {
    return std::ranges::count(part.inputs, id, &Link::value) != 0;
  };
  Piece piece = Cutter(checked.model, graph).cut(part.output, is_input);
  DataSet data;
  if (values.at(part.output)) data.outputs = {values.at(part.output)};
  // A node may name a tensor for its type alone.
  for (const ValueId id : piece.inputs) {
    data.inputs.push_back(is_input(id)
                              ? values.at(id)
                              : Tensor::zeros(graph.values[id].type, graph.values[id].shape));
  }
  return {std::move(piece.model), {std::move(data)}};
}

}  // namespace

void PairWitness::save(const std::filesystem::path& folder) const {
  save_case(original, folder);
  if (lowered) save_case(*lowered, folder / "lowered");
}

PairWitness make_witness(const CheckedModel& original, const CheckedModel& lowered,
                         const std::vector<size_t>& input_order, const prover::pairing::Pair& pair,
                         const prover::pairing::Trial& trial) {
  if (const auto inputs = solved_inputs(original, pair.original, trial.original)) {
    std::optional<Case> own = whole_case(original, pair.original, *inputs, trial.original);
    std::optional<Case> other =
        whole_case(lowered, pair.foreign, picked(*inputs, input_order), trial.foreign);
    if (own && other) {
      const bool shows_at_an_output =
          is_output(original.graph(), pair.original.output) || !trial.failure.empty();
      if (shows_at_an_output && std::ranges::is_sorted(input_order)) other.reset();
      return {std::move(*own), std::move(other)};
    }
  }
  return {part_case(original, pair.original, trial.original),
          part_case(lowered, pair.foreign, trial.foreign)};
}

}  // namespace exactq
