#include "driver/pairs/parameters.hpp"

#include <fmt/format.h>

namespace exactq {
namespace {

// One value, or one for each channel.
using Values = std::vector<double>;

struct Parameters {
  Values scale;
  Values zero_point;
  bool operator==(const Parameters&) const = default;
};

Values values_of(const Tensor& tensor) {
  Values values = tensor.reals();
  if (!values.empty() && std::ranges::count(values, values[0]) == std::ssize(values))
    values.resize(1);
  return values;
}

std::optional<Parameters> parameters_of(const Graph& graph, const Node& node) {
  const Tensor& scale = graph.values[node.inputs[1]].constant;
  const Tensor& zero_point = graph.values[node.inputs[2]].constant;
  if (!scale || !zero_point || scale.size() == 0) return std::nullopt;
  return Parameters{values_of(scale), values_of(zero_point)};
}

bool keeps_codes(const Operator& op) { return is_any_of<op::Reshape, op::Move, op::Pool>(op); }

std::optional<Parameters> written_with(const Graph& graph, ValueId codes) {
  for (; graph.values[codes].producer != kNone; codes = graph.producer(codes).inputs[0]) {
    const Node& node = graph.producer(codes);
    if (std::holds_alternative<op::Quantize>(node.op)) return parameters_of(graph, node);
    if (!keeps_codes(node.op)) break;
  }
  return std::nullopt;
}

bool is_read_only_with(const Graph& graph, const std::multimap<ValueId, const Node*>& readers,
                       ValueId codes, const Parameters& parameters) {
  std::set<ValueId> copies{codes};
  bool is_read = false;
  for (const ValueId copy : copies) {
    for (auto [reader, end] = readers.equal_range(copy); reader != end; ++reader) {
      const Node& node = *reader->second;
      if (keeps_codes(node.op)) copies.insert(node.output);
      if (!std::holds_alternative<op::Dequantize>(node.op)) continue;
      if (parameters_of(graph, node) != parameters) return false;
      is_read = true;
    }
  }
  return is_read;
}

void note_difference(std::string_view name, const Values& original, const Values& foreign,
                     auto agree, std::vector<std::string>& clauses) {
  const size_t count = std::max(original.size(), foreign.size());
  for (size_t i = 0; i < count; ++i) {
    const double own = original[i % original.size()];
    const double other = foreign[i % foreign.size()];
    if (agree(own, other)) continue;
    clauses.push_back(fmt::format("the {}{} is {} in the original and {} in the lowered model",
                                  name, count > 1 ? fmt::format(" of channel {}", i) : "",
                                  static_cast<float>(own), static_cast<float>(other)));
    return;
  }
}

}  // namespace

ParameterComparison::ParameterComparison(const Graph& original, const Graph& foreign)
    : original_(original), foreign_(foreign) {
  for (const Node& node : foreign.nodes) {
    if (!node.inputs.empty()) readers_.emplace(node.inputs[0], &node);
  }
}

std::optional<ParameterDifference> ParameterComparison::compare(
    const prover::pairing::Pair& pair) const {
  const std::optional<Parameters> own = written_with(original_, pair.original.output);
  const std::optional<Parameters> other = written_with(foreign_, pair.foreign.output);
  if (!own || !other || pair.distance.bound == 0) return std::nullopt;
  const bool is_consistent = is_read_only_with(foreign_, readers_, pair.foreign.output, *other);
  // Only a ratio of scales matters to an integer operator, so a right one may state any.
  const bool is_proved = pair.distance.bound.has_value();
  if (is_proved && (!is_consistent || other->scale == Values{1})) return std::nullopt;

  std::vector<std::string> clauses;
  note_difference(
      "scale", own->scale, other->scale,
      [&](double a, double b) { return a == b || (is_proved && a == -b); }, clauses);
  note_difference(
      "zero point", own->zero_point, other->zero_point,
      [&](double a, double b) { return a + static_cast<double>(pair.shift) == b; }, clauses);
  if (clauses.empty()) return std::nullopt;
  return ParameterDifference{fmt::format("{}", fmt::join(clauses, "; ")), is_consistent};
}

}  // namespace exactq
