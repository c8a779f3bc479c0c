#include "fuzz/reach.hpp"

#include <fmt/core.h>

#include "fuzz/judge.hpp"

namespace exactq::fuzz {
namespace {

void count(Tally& tally, std::string_view key, int64_t times = 1) {
  auto entry = tally.lower_bound(key);
  if (entry == tally.end() || entry->first != key) entry = tally.emplace_hint(entry, key, 0);
  entry->second += times;
}

const op::Granularity* granularity_of(const Operator& op) {
  if (const auto* quantize = std::get_if<op::Quantize>(&op)) return &quantize->granularity;
  const auto* dequantize = std::get_if<op::Dequantize>(&op);
  return dequantize != nullptr ? &dequantize->granularity : nullptr;
}

std::string describe(const op::Granularity& granularity) {
  if (granularity.axis == op::Granularity::kPerTensor) return "per tensor";
  return fmt::format("{}axis {}", granularity.block_size != 0 ? "blocks on " : "",
                     granularity.axis);
}

// A code at the end of the range that stands for zero, as after a Relu, is not saturated.
void note_saturation(const Tensor& codes, int64_t zero_point, Reach& reach) {
  const Range range = range_of(codes.type());
  reach.codes += codes.size();
  reach.saturated_codes += std::ranges::count_if(codes.integers(), [&](int64_t code) {
    return (code == range.low || code == range.high) && code != zero_point;
  });
}

}  // namespace

void note_model(const Sample& sample, const Graph& graph, Reach& reach) {
  reach.nodes += std::ssize(sample.model.nodes);
  for (const ModelNode& node : sample.model.nodes)
    count(reach.operators, node.domain.empty() ? node.op_type : node.domain + '.' + node.op_type);
  for (const std::string_view form : sample.bias_forms) count(reach.bias_forms, form);
  for (const Node& node : graph.nodes) {
    reach.elements += element_count(graph.values[node.output].shape);
    const op::Granularity* granularity = granularity_of(node.op);
    if (granularity == nullptr) continue;
    count(reach.axes, describe(*granularity));
    count(reach.types, name_of(graph.values[node.inputs[1]].type));
    count(reach.types, name_of(graph.values[node.inputs[2]].type));
  }
}

void note_method(std::string_view method, Reach& reach) { count(reach.methods, method); }

void note_refusal(std::string_view reason, Reach& reach) {
  // A reason may start with a node, whose type would split it into dozens.
  const std::string general = generalized(reason);
  count(reach.refusals, general.starts_with('(') ? general.substr(general.find(' ') + 1) : general);
}

void note_output(const Graph& graph, const Region& region, const Tensors& tensors, Reach& reach) {
  const Tensor& output = tensors[region.output];
  if (output.size() > 1) {
    const std::span<const std::byte> bytes = output.bytes();
    const std::span<const std::byte> later = bytes.subspan(element_size(output.type()));
    ++reach.outputs;
    reach.constant_outputs += std::ranges::equal(later, bytes.first(later.size())) ? 1 : 0;
  }
  const Node& last = graph.producer(region.output);
  if (std::holds_alternative<op::Quantize>(last.op) && output.size() > 0 &&
      is_integer(output.type()) && bit_width(output.type()) >= 8) {
    note_saturation(output, tensors[last.inputs[2]].integer_at(0), reach);
  }
}

void add_to(Reach& total, const Reach& part) {
  for (const auto tally : {&Reach::operators, &Reach::types, &Reach::axes, &Reach::bias_forms,
                           &Reach::methods, &Reach::refusals}) {
    for (const auto& [key, times] : part.*tally) count(total.*tally, key, times);
  }
  for (const auto number :
       {&Reach::nodes, &Reach::elements, &Reach::proved_graphs, &Reach::meaningless_graphs,
        &Reach::undecided_graphs, &Reach::unsupported_graphs, &Reach::idle_graphs, &Reach::ties,
        &Reach::codes, &Reach::saturated_codes, &Reach::outputs, &Reach::constant_outputs}) {
    total.*number += part.*number;
  }
}

}  // namespace exactq::fuzz
