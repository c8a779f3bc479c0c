#include "prover/arithmetic/factor.hpp"

#include <algorithm>
#include <cmath>

#include "prover/movement.hpp"

namespace exactq::prover {
namespace {

template <class T>
bool is_uniform(const std::vector<T>& values) {
  return std::ranges::adjacent_find(values, std::not_equal_to<>()) == values.end();
}

}  // namespace

bool fills_with_zero(const Site& site, const Node& move) {
  if (move.inputs.size() == 1) return true;
  const Tensor& fill = site.value(move.inputs[1]).constant;
  return fill && fill.real_at(0) == 0;
}

bool Factor::is_padded() const {
  return std::ranges::any_of(moves, [](const op::Move* move) { return has_fill(*move); });
}

Range Factor::centered_range(int64_t parameter) const {
  return {range.low - zero_points[parameter], range.high - zero_points[parameter]};
}

int64_t Factor::source(int64_t index) const {
  for (const op::Move* move : moves) {
    if (index != op::Move::kFill) index = source_of(*move, index);
  }
  return index;
}

int64_t Factor::parameter_of(int64_t source) const {
  if (is_per_tensor()) return 0;
  const auto [outer, length, inner] = split_at(shape, granularity.axis);
  const int64_t position = source / inner % length;
  const int64_t block = granularity.block_size;
  if (block == 0) return position;
  const int64_t blocks = (length + block - 1) / block;
  return (source / inner / length * blocks + position / block) * inner + source % inner;
}

bool has_parameters(const Site& site, const Node& node) {
  return site.tensor(node.inputs[1]) && site.tensor(node.inputs[2]);
}

std::vector<double> scales_of(const Site& site, const Node& node) {
  known_if(has_parameters(site, node), "its parameters arrive at run time");
  std::vector<double> scales = site.tensor(node.inputs[1]).reals();
  known_if(!scales.empty(), "it is empty");
  known_if(std::ranges::all_of(scales, [](double x) { return x != 0 && std::isfinite(x); }),
           "a scale is zero or not finite");
  return scales;
}

std::optional<Factor> factor_of(const Site& site, ValueId value) {
  Factor factor;
  while (site.value(value).real && !site.made_by<op::Dequantize>(value)) {
    const Node& node = site.graph.producer(value);
    if (const auto* move = std::get_if<op::Move>(&node.op); move && fills_with_zero(site, node)) {
      factor.moves.push_back(move);
    } else if (!is_any_of<op::Reshape>(node.op)) {
      return std::nullopt;
    }
    value = node.inputs[0];
  }
  if (!site.value(value).real) return std::nullopt;
  const Node& node = site.graph.producer(value);
  const Value& codes = site.value(node.inputs[0]);
  if (!is_integer(codes.type)) return std::nullopt;

  factor.codes = node.inputs[0];
  factor.type = codes.type;
  factor.shape = codes.shape;
  factor.range = range_of(codes.type);
  factor.constant = codes.constant;
  factor.stores = {factor.codes};
  factor.scales = scales_of(site, node);
  factor.zero_points = site.tensor(node.inputs[2]).integers();
  factor.granularity = std::get<op::Dequantize>(node.op).granularity;
  if (is_uniform(factor.scales) && is_uniform(factor.zero_points)) {
    factor.scales.resize(1);
    factor.zero_points.resize(1);
  }
  return factor;
}

}  // namespace exactq::prover
