#include <algorithm>
#include <cmath>
#include <numeric>

#include "graph/layouts.hpp"
#include "rewriter/export/steps.hpp"
#include "rewriter/export/unchanged.hpp"

// QLinearConv and QLinearMatMul, always on uint8: uint8 by int8 saturates on AVX2.
namespace exactq::exporter {
namespace {

using Channel = plan::Requantize::Channel;
using enum DataType;

// uint8 codes stand for this range, less their zero point. Nothing if it is too wide.
std::optional<int64_t> zero_point_for(Range range, int64_t preferred) {
  const int64_t lowest = -std::min<int64_t>(range.low, 0);
  const int64_t highest = UINT8_MAX - std::max<int64_t>(range.high, 0);
  return lowest <= highest ? std::optional(std::clamp(preferred, lowest, highest)) : std::nullopt;
}

struct Factor {
  Integers integers;
  Array<int64_t> zero_point;  // One, or for a constant matrix one for each column.

  int64_t largest_zero_distance() const {
    const auto [low, high] = std::ranges::minmax(zero_point.values);
    return std::max(high, UINT8_MAX - low);
  }
};

std::optional<Factor> as_factor(const Integers& x) {
  const int64_t own = (x.holding.type == Int8 || x.values ? 128 : 0) - x.holding.shift;
  const std::optional<int64_t> zero_point = zero_point_for(x.range, own);
  return zero_point ? std::optional(Factor{x, Array(*zero_point)}) : std::nullopt;
}

// ONNX Runtime takes a zero point for each column of a matrix, but not for each filter.
std::optional<Factor> as_columns(const Integers& x) {
  if (!x.values || x.shape.size() != 2) return std::nullopt;
  std::vector<Range> ranges(x.shape[1]);
  for (int64_t i = 0; i < element_count(x.shape); ++i) {
    Range& range = ranges[i % ranges.size()];
    const int64_t value = (*x.values)[i];
    range = {std::min(range.low, value), std::max(range.high, value)};
  }
  Factor factor{x, {{x.shape[1]}, {}}};
  for (const Range range : ranges) {
    const std::optional<int64_t> zero_point = zero_point_for(range, 128);
    if (!zero_point) return std::nullopt;
    factor.zero_point.values.push_back(*zero_point);
  }
  return factor;
}

// The magnitude of a Q's or DQ's scale where it has just one; else any will do.
float scale_of(const Graph& graph, const Node& node) {
  const Tensor& scale = graph.values[node.inputs[1]].constant;
  const double value = scale && scale.size() == 1 ? std::fabs(scale.real_at(0)) : 1;
  return is_moderate(value) ? static_cast<float>(value) : 1;
}

float input_scale(const Emitter& emitter, Slot slot) {
  while (!emitter.plan.steps[slot].operands.empty()) slot = emitter.plan.steps[slot].operands[0];
  const auto* read = std::get_if<plan::Read>(&emitter.plan.steps[slot].action);
  for (const NodeId id : emitter.region.nodes) {
    const Node& node = emitter.source.graph().nodes[id];
    if (read != nullptr && std::holds_alternative<op::Dequantize>(node.op) &&
        node.inputs[0] == read->value) {
      return scale_of(emitter.source.graph(), node);
    }
  }
  return 1;
}

// The parameters of the operator, and the rounding that they mean.
struct Rescaling {
  float input_scale;
  float output_scale;
  std::vector<double> weight_scales;
  std::vector<int64_t> biases;
  plan::Requantize meaning;

  bool has_bias() const { return std::ranges::count(biases, 0) != std::ssize(biases); }

  // False unless the channel stays less than one step from its exact value.
  bool add_channel(const Channel& exact, int64_t reach) {
    const Rational ratio = Rational(input_scale) / output_scale;
    const Rational wanted = exact.scales[0] / ratio;
    if (!is_moderate(wanted) || !is_moderate(exact.scales[0])) return false;
    const double scale = weight_scales.emplace_back(static_cast<float>(wanted.get_d()));
    const Rational multiplier = ratio * scale;
    const Rational steps = exact.offset / multiplier;
    if (abs(steps) + 1 + reach > INT32_MAX) return false;
    const int64_t bias = biases.emplace_back(std::llround(steps.get_d()));
    meaning.channels.values.push_back(
        {{multiplier}, multiplier * bias, exact.zero_point, exact.clamp, {.scales = {0}}});
    return abs(multiplier * bias - exact.offset) < 1;
  }
};

// Whether the parameters differ along `axis` alone, and the output's not at all.
bool is_per_channel(const Array<Channel>& channels, size_t axis, size_t rank) {
  const Channel& first = channels.values[0];
  return (channels.is_scalar() ||
          with_rank(channels.shape, rank)[axis] == std::ssize(channels.values)) &&
         std::ranges::all_of(channels.values, [&](const Channel& each) {
           return each.zero_point == first.zero_point && each.clamp == first.clamp;
         });
}

// A Conv or MatMul whose sums this step alone takes, to round them to the codes of the region's Q.
const plan::Step* product_before(const Emitter& emitter, const plan::Step& step) {
  if (step.operands.size() != 1 || !std::holds_alternative<op::Quantize>(
                                       emitter.source.graph().producer(emitter.region.output).op)) {
    return nullptr;
  }
  const plan::Step& product = emitter.plan.steps[step.operands[0]];
  const auto* apply = std::get_if<plan::Apply>(&product.action);
  const auto takes_sums = [&](const plan::Step& each) {
    return std::ranges::count(each.operands, step.operands[0]) != 0;
  };
  if (apply == nullptr || product.shape != step.shape ||
      std::ranges::count_if(emitter.plan.steps, takes_sums) != 1) {
    return nullptr;
  }
  const auto* conv = std::get_if<op::Conv>(&apply->op);
  const bool fits =
      conv != nullptr ? !conv->transposed : std::holds_alternative<op::MatMul>(apply->op);
  return fits ? &product : nullptr;
}

struct Product {
  Factor x;
  Factor weights;
  Rescaling rescaling;
  int64_t output_zero_point;
  int64_t channels;

  std::string codes(FragmentWriter& writer, const Factor& factor) const {
    return held(writer, add(writer, factor.integers, known(factor.zero_point)), {UInt8});
  }

  ModelBuilder::Names inputs(FragmentWriter& writer, std::string data, std::string filters) const {
    const bool is_list = rescaling.weight_scales.size() > 1 || !weights.zero_point.is_scalar();
    const Shape shape = is_list ? Shape{channels} : Shape{};
    return {
        std::move(data),
        writer.scalar(rescaling.input_scale),
        writer.scalar(UInt8, x.zero_point.values[0]),
        std::move(filters),
        writer.constant(Tensor::of_reals(Float32, shape, spread(rescaling.weight_scales, shape))),
        writer.constant(
            Tensor::of_integers(UInt8, shape, spread(weights.zero_point.values, shape))),
        writer.scalar(rescaling.output_scale),
        writer.scalar(UInt8, output_zero_point)};
  }

  std::string convolution(FragmentWriter& writer, std::string data, std::string filters,
                          ModelBuilder::Attributes attributes) const {
    ModelBuilder::Names all = inputs(writer, std::move(data), std::move(filters));
    if (rescaling.has_bias()) {
      all.push_back(writer.constant(
          Tensor::of_integers(Int32, {channels}, spread(rescaling.biases, {channels}))));
    }
    return writer.node("QLinearConv", all, std::move(attributes));
  }

  template <class T>
  static std::vector<T> spread(std::vector<T> values, const Shape& shape) {
    values.resize(element_count(shape), T{values[0]});
    return values;
  }
};

// QLinearMatMul has no bias. As a 1x1 convolution, the summed axis is the channels.
bool can_be_convolution(const Factor& a, const Factor& b) {
  return b.integers.values && b.integers.shape.size() == 2 && b.zero_point.is_scalar() &&
         a.integers.shape.size() <= 5;
}

std::string matmul_as_convolution(FragmentWriter& writer, Product product) {
  const size_t rank = product.x.integers.shape.size();
  Integers& weights = product.weights.integers;
  Shape filters{weights.shape[1], weights.shape[0]};
  filters.resize(std::max<size_t>(rank, 3), 1);
  weights = known_as(weights.values->transposed(), filters);

  std::vector<int64_t> axes(rank);
  std::iota(axes.begin(), axes.end(), 0);
  const std::vector<int64_t> added = rank == 2 ? std::vector<int64_t>{2} : std::vector<int64_t>{};
  std::string data = writer.on_axes(
      "Unsqueeze", writer.transpose(product.codes(writer, product.x), channels_first(axes)), added);
  data = product.convolution(writer, data, product.codes(writer, product.weights), {});
  return writer.transpose(writer.on_axes("Squeeze", data, added), channels_last(axes));
}

}  // namespace

std::optional<Integers> as_qlinear(Emitter& emitter, Slot slot) {
  const plan::Step& step = emitter.plan.steps[slot];
  const plan::Step* sums = product_before(emitter, step);
  if (sums == nullptr) return std::nullopt;
  const auto* conv = std::get_if<op::Conv>(&std::get<plan::Apply>(sums->action).op);
  const Array<Channel>& channels = std::get<plan::Requantize>(step.action).channels;
  const size_t axis = conv != nullptr ? 1 : step.shape.size() - 1;
  if (!is_per_channel(channels, axis, step.shape.size())) return std::nullopt;

  const std::vector<Integers> operands = emitter.operands(*sums);
  const std::optional<Factor> x = as_factor(operands[0]);
  std::optional<Factor> weights = as_factor(operands[1]);
  if (!weights && conv == nullptr) weights = as_columns(operands[1]);
  const Channel& first = channels.values[0];
  const Range centered{first.clamp.low - first.zero_point, first.clamp.high - first.zero_point};
  const auto output_zero_point = zero_point_for(
      centered, first.zero_point + (first.clamp.low < 0 || first.zero_point < 0 ? 128 : 0));
  if (!x || !weights || !output_zero_point) return std::nullopt;

  const Graph& graph = emitter.source.graph();
  const int64_t depth =
      conv != nullptr ? element_count(operands[1].shape) / step.shape[1] : operands[0].shape.back();
  const int64_t reach = x->largest_zero_distance() * weights->largest_zero_distance() * depth;
  Rescaling rescaling{input_scale(emitter, sums->operands[0]),
                      scale_of(graph, graph.producer(emitter.region.output)),
                      {},
                      {},
                      {{channels.shape, {}}}};
  for (const Channel& channel : channels.values) {
    if (!rescaling.add_channel(channel, reach)) return std::nullopt;
  }
  if (conv == nullptr && rescaling.has_bias() && !can_be_convolution(*x, *weights))
    return std::nullopt;

  FragmentWriter& writer = emitter.writer;
  emitter.emission.approximations[slot] = rescaling.meaning;
  const Product product{*x, *weights, std::move(rescaling), *output_zero_point, step.shape[axis]};
  std::string result;
  if (conv == nullptr && product.rescaling.has_bias()) {
    result = matmul_as_convolution(writer, product);
  } else {
    const std::string data = product.codes(writer, *x);
    const std::string filters = product.codes(writer, *weights);
    result = conv != nullptr
                 ? product.convolution(writer, data, filters, attributes_of(emitter, *conv))
                 : writer.node("QLinearMatMul", product.inputs(writer, data, filters));
  }
  const int64_t shift = first.zero_point - *output_zero_point;
  return clamped(writer, {result, {UInt8, shift}, {shift, shift + UINT8_MAX}, step.shape},
                 Array(first.clamp));
}

}  // namespace exactq::exporter
