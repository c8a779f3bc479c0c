#include "fuzz/explain.hpp"

#include <fmt/format.h>

#include <cmath>

#include "oracle/oracle.hpp"

namespace exactq::fuzz {
namespace {

constexpr int64_t kMostListed = 12;

// In hexadecimal too, unless the decimal digits are exact.
std::string text_of(double value) {
  const double scaled = std::ldexp(value, 6);
  const bool is_short =
      !std::isfinite(value) || (scaled == std::floor(scaled) && std::fabs(value) < 1e10);
  return is_short ? fmt::format("{}", value) : fmt::format("{0:.9g} ({0:a})", value);
}

std::string text_of(const Tensor& tensor) {
  std::vector<std::string> elements;
  for (int64_t i = 0; i < std::min(tensor.size(), kMostListed); ++i)
    elements.push_back(is_float(tensor.type()) ? text_of(tensor.real_at(i))
                                               : std::to_string(tensor.integer_at(i)));
  if (tensor.size() > kMostListed) elements.emplace_back("...");
  return fmt::format("{}{} {}", name_of(tensor.type()),
                     tensor.shape().empty() ? "" : to_string(tensor.shape()),
                     fmt::join(elements, ", "));
}

std::string text_of(const Attribute& attribute) {
  return std::visit(
      []<class T>(const T& value) {
        if constexpr (std::is_same_v<T, Tensor> || std::is_same_v<T, float>) {
          return text_of(value);
        } else if constexpr (std::is_same_v<T, int64_t> || std::is_same_v<T, std::string>) {
          return fmt::format("{}", value);
        } else {
          return fmt::format("[{}]", fmt::join(value, ", "));
        }
      },
      attribute);
}

}  // namespace

const Node& main_node(const Graph& graph, const Region& region) {
  for (auto id = region.nodes.rbegin(); id != region.nodes.rend(); ++id) {
    const Operator& op = graph.nodes[*id].op;
    if (!std::holds_alternative<op::Quantize>(op) && !std::holds_alternative<op::Dequantize>(op))
      return graph.nodes[*id];
  }
  return graph.producer(region.output);
}

std::string describe_rounding(const Graph& graph, const Region& region, const Tensors& tensors,
                              int64_t element) {
  const Node& last = graph.producer(region.output);
  const auto* quantize = std::get_if<op::Quantize>(&last.op);
  if (quantize == nullptr || !graph.values[last.inputs[0]].real) return "";

  // A DQ of ones under the same parameters gives each element's scale, whatever the granularity.
  Graph probe = graph;
  const Shape& shape = graph.values[region.output].shape;
  const auto constant = [&](const Shape& sizes, int64_t value) {
    const Tensor tensor =
        Tensor::of_integers(DataType::Int8, sizes, std::vector(element_count(sizes), value));
    return probe.add_value({.type = DataType::Int8, .shape = sizes, .constant = tensor});
  };
  const auto add = [&](Operator op, std::vector<ValueId> inputs, bool real) {
    return probe.add_node({std::move(op), std::move(inputs)}, {"", DataType::Float64, shape, real});
  };
  const ValueId scale = add(
      op::Dequantize{quantize->granularity},
      {constant(shape, 1), last.inputs[1], constant(graph.values[last.inputs[1]].shape, 0)}, true);
  const ValueId steps =
      add(op::Round{}, {add(op::Binary{op::Binary::Div}, {last.inputs[0], scale}, true)}, false);
  Tensors known = tensors;
  known.resize(probe.values.size());
  const double value =
      oracle::evaluate_elements(probe, region_of(probe, steps), known, {&element, 1}).real_at(0);
  return fmt::format("before rounding and the zero point, that is {:.17g} steps{}", value,
                     value - std::floor(value) == 0.5 ? " (a tie)" : "");
}

std::vector<std::string> listing_of(const Sample& sample) {
  std::vector<std::string> lines;
  for (size_t i = 0; i < sample.inputs.size(); ++i)
    lines.push_back(
        fmt::format("{} = input {}", sample.model.inputs[i].name, text_of(sample.inputs[i])));
  for (const auto& [name, value] : sample.model.initializers)
    lines.push_back(fmt::format("{} = {}", name, text_of(value)));
  for (const ModelNode& node : sample.model.nodes) {
    std::vector<std::string> arguments = node.inputs;
    for (const auto& [name, value] : node.attributes)
      arguments.push_back(name + '=' + text_of(value));
    lines.push_back(fmt::format("{} = {}({})", fmt::join(node.outputs, ", "), node.op_type,
                                fmt::join(arguments, ", ")));
  }
  return lines;
}

}  // namespace exactq::fuzz
