#include "driver/auditing/integer_sums.hpp"

#include <algorithm>
#include <ranges>

#include "driver/describe.hpp"
#include "prover/arithmetic/product.hpp"

namespace exactq {
namespace {

using prover::is_kind;

constexpr Range kInt32{INT32_MIN, INT32_MAX};

const Node* only_reader(const Graph& graph, ValueId value) {
  const auto reads = [&](const Node& node) { return std::ranges::count(node.inputs, value) != 0; };
  if (std::ranges::count(graph.outputs, value) != 0 ||
      std::ranges::count_if(graph.nodes, reads) != 1)
    return nullptr;
  return &*std::ranges::find_if(graph.nodes, reads);
}

// a + sign * b, broadcast; nothing if that leaves int32.
Tensor combined(const Tensor& a, int64_t sign, const Tensor& b) {
  Tensor sum(DataType::Int32, *broadcast(a.shape(), b.shape()));
  for (int64_t i = 0; i < sum.size(); ++i) {
    const int64_t value = a.integer_at(broadcast_index(i, a.shape(), sum.shape())) +
                          sign * b.integer_at(broadcast_index(i, b.shape(), sum.shape()));
    if (!kInt32.contains({value, value})) return {};
    sum.set_integer(i, value);
  }
  return sum;
}

struct IntegerBias {
  ValueId sum;
  ValueId last_constant = kNone;
  Tensor codes = Tensor::zeros(DataType::Int32, {});
};

IntegerBias integer_bias_after(const Graph& graph, ValueId accumulator) {
  IntegerBias bias{accumulator};
  while (const Node* node = only_reader(graph, bias.sum)) {
    const bool subtracts = is_kind<op::Binary>(*node, op::Binary::Sub);
    if (!subtracts && !is_kind<op::Binary>(*node, op::Binary::Add)) break;
    const ValueId other = node->inputs[subtracts || node->inputs[0] == bias.sum ? 1 : 0];
    const Tensor& constant = graph.values[other].constant;
    if (!constant || graph.values[node->output].shape != graph.values[bias.sum].shape) break;
    Tensor codes = combined(bias.codes, subtracts ? -1 : 1, constant);
    if (!codes) break;
    bias = {node->output, other, std::move(codes)};
  }
  return bias;
}

Range hull(Range a, Range b) { return {std::min(a.low, b.low), std::max(a.high, b.high)}; }

Range times(Range a, Range b) {
  const auto [low, high] =
      std::minmax({a.low * b.low, a.low * b.high, a.high * b.low, a.high * b.high});
  return {low, high};
}

// Before any wrap; nothing if there is no rule. The operands have at most 32 bits, so nothing here
// leaves 64.
std::optional<Range> range_after(const Graph& graph, const Node& node,
                                 const std::vector<Range>& in) {
  const auto is_binary = [&](op::Binary::Kind kind) { return is_kind<op::Binary>(node, kind); };
  if (is_binary(op::Binary::Add)) return Range{in[0].low + in[1].low, in[0].high + in[1].high};
  if (is_binary(op::Binary::Sub)) return Range{in[0].low - in[1].high, in[0].high - in[1].low};
  if (is_binary(op::Binary::Mul)) return times(in[0], in[1]);
  if (is_binary(op::Binary::Div) && in[1].low > 0)
    return Range{in[0].low / (in[0].low < 0 ? in[1].low : in[1].high),
                 in[0].high / (in[0].high > 0 ? in[1].low : in[1].high)};
  if (is_binary(op::Binary::Min))
    return Range{std::min(in[0].low, in[1].low), std::min(in[0].high, in[1].high)};
  if (is_binary(op::Binary::Max))
    return Range{std::max(in[0].low, in[1].low), std::max(in[0].high, in[1].high)};
  if (is_any_of<op::Clip>(node.op))
    return Range{std::min(std::max(in[0].low, in[1].low), in[2].low),
                 std::min(std::max(in[0].high, in[1].high), in[2].high)};
  if (is_kind<op::Unary>(node, op::Unary::Neg)) return times(in[0], {-1, -1});
  if (is_kind<op::Unary>(node, op::Unary::Abs)) return Range{0, in[0].magnitude()};
  if (is_kind<op::Reduce>(node, op::Reduce::Sum)) {
    const int64_t terms = element_count(graph.values[node.inputs[0]].shape) /
                          std::max<int64_t>(element_count(graph.values[node.output].shape), 1);
    return times(in[0], {terms, terms});
  }
  if (is_any_of<op::MatMul>(node.op)) {
    const Range each = times(in[0], in[1]);
    const int64_t terms = graph.values[node.inputs[0]].shape.back();
    return kInt32.contains(each) ? times(each, {terms, terms}) : each;
  }
  if (!is_any_of<op::Cast, op::Reshape, op::Move, op::Concat, op::Where, op::Gather, op::Reduce,
                 op::TopK>(node.op) &&
      !is_kind<op::Unary>(node, op::Unary::Relu))
    return std::nullopt;
  Range all;  // Zero is the usual fill.
  for (const Range each : in | std::views::take(is_any_of<op::Gather>(node.op) ? 1 : in.size()))
    all = hull(all, each);
  return all;
}

Range range_by_itself(const Value& value) {
  if (!is_integer(value.type) || bit_width(value.type) > 32 || value.type == DataType::UInt32)
    return kInt32;
  if (!value.constant || value.constant.size() == 0) return range_of(value.type);
  const auto [low, high] = std::ranges::minmax(value.constant.integers());
  return {low, high};
}

}  // namespace

ValueId take_in_integer_bias(const prover::Site& whole, prover::Extract& extract) {
  if (!gives_the_accumulator(whole) || product_nodes(whole).empty()) return kNone;
  const IntegerBias bias = integer_bias_after(whole.graph, whole.region.output);
  if (bias.last_constant == kNone) return bias.sum;
  Graph& graph = extract.graph;
  const auto constant = [&](const std::string& name, const Tensor& tensor) {
    return graph.add_value({name, tensor.type(), tensor.shape(), false, kNone, tensor});
  };
  const auto node = [&](const Operator& op, std::vector<ValueId> inputs, Value output) {
    return graph.add_node({op, std::move(inputs)}, std::move(output));
  };
  const ValueId steps =
      node(op::Dequantize{},
           {constant(name_of(whole.graph, bias.last_constant), bias.codes),
            constant("", Tensor::of_reals(DataType::Float32, {}, std::vector{1.0})),
            constant("", Tensor::zeros(DataType::Int32, {}))},
           {"", DataType::Float32, bias.codes.shape(), true});
  const ValueId products = graph.producer(extract.region.output).inputs[0];
  const ValueId sums = node(op::Binary{op::Binary::Add}, {products, steps}, graph.values[products]);
  extract.region = region_of(graph, node(op::Round{}, {sums}, graph.values[extract.region.output]));
  extract.tensors.resize(graph.values.size());
  extract.values.resize(graph.values.size(), bias.last_constant);
  return bias.sum;
}

std::map<ValueId, LaterWrap> later_wraps(const Graph& graph,
                                         const std::map<ValueId, Range>& accumulators) {
  if (accumulators.empty()) return {};
  const auto goes_on = [&](const Node& node) {
    const Value& output = graph.values[node.output];
    return output.type == DataType::Int32 && !output.constant &&
           !accumulators.contains(node.output);
  };
  std::map<ValueId, Range> ranges = accumulators;
  std::map<ValueId, LaterWrap> wraps;
  for (const Node& node : graph.nodes | std::views::filter(goes_on)) {
    std::vector<Range> operands;
    for (const ValueId id : node.inputs)
      operands.push_back(ranges.contains(id) ? ranges[id] : range_by_itself(graph.values[id]));
    const std::optional<Range> range = range_after(graph, node, operands);
    const bool fits = range && kInt32.contains(*range);
    ranges[node.output] = fits ? *range : kInt32;
    if (!fits)
      wraps[node.output] = {graph.values[node.output].producer,
                            range && std::ranges::count(operands, kInt32) == 0};
  }
  // Each value is left with the first wrap that it leads to.
  for (const Node& node : graph.nodes | std::views::reverse | std::views::filter(goes_on)) {
    const auto wrap = wraps.find(node.output);
    for (const ValueId id : node.inputs) {
      if (wrap != wraps.end() && graph.values[id].type == DataType::Int32)
        wraps.try_emplace(id, wrap->second);
    }
  }
  std::erase_if(wraps, [&](const auto& entry) { return !accumulators.contains(entry.first); });
  return wraps;
}

}  // namespace exactq
