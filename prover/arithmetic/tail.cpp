#include "prover/arithmetic/tail.hpp"

#include <algorithm>
#include <cmath>

#include "prover/arithmetic/factor.hpp"
#include "prover/arithmetic/staircase.hpp"

namespace exactq::prover {
namespace {

// The Q of a value that was first held between two bounds.
void hold_between(double low, double high, Tail& tail) {
  const auto code = [&](double bound) {
    if (std::isinf(bound))
      return (bound > 0) == (tail.scale > 0) ? tail.clamp.high : tail.clamp.low;
    return nearest_even_within(Rational(bound) / Rational(tail.scale), tail.clamp);
  };
  const int64_t first = code(std::min(low, high));
  const int64_t second = code(high);
  tail.clamp = {std::min(first, second), std::max(first, second)};
}

// A bound of Clip. Exporters write a float, or a DQ of a constant.
std::optional<double> bound_of(const Site& site, ValueId value) {
  if (const Tensor& bound = site.value(value).constant) {
    return std::isnan(bound.real_at(0)) ? std::nullopt : std::optional(bound.real_at(0));
  }
  // It must not rest on the values that parameters have at run time.
  const bool is_constant =
      site.value(value).real &&
      std::ranges::all_of(region_of(site.graph, value).inputs,
                          [&](ValueId id) { return bool{site.value(id).constant}; });
  const std::optional<Factor> factor = is_constant ? factor_of(site, value) : std::nullopt;
  if (!factor || !factor->moves.empty() || bit_width(factor->type) > 16) return std::nullopt;
  // At most 17 bits times 24, so the double is exact.
  return static_cast<double>(factor->constant.integer_at(0) - factor->zero_points[0]) *
         factor->scales[0];
}

bool absorb(const Site& site, const Node& node, Tail& tail) {
  if (!site.value(node.inputs[0]).real) return false;
  if (const std::optional<Limits> limits = limits_of(site, node)) {
    hold_between(limits->low, limits->high, tail);
    return true;
  }
  if (is_any_of<op::Move>(node.op))
    return node.inputs.size() == 1 || !site.value(node.inputs[1]).real;
  return is_any_of<op::Reshape>(node.op) || is_kind<op::Pool>(node, op::Pool::Max);
}

}  // namespace

std::optional<Limits> limits_of(const Site& site, const Node& node) {
  if (is_kind<op::Unary>(node, op::Unary::Relu)) return Limits{0, INFINITY};
  if (!is_any_of<op::Clip>(node.op)) return std::nullopt;
  const std::optional<double> low = bound_of(site, node.inputs[1]);
  const std::optional<double> high = bound_of(site, node.inputs[2]);
  return low && high ? std::optional(Limits{*low, *high}) : std::nullopt;
}

std::optional<Tail> tail_of(const Site& site) {
  const Node& last = site.last_node();
  const DataType type = site.value(last.output).type;
  if (!is_any_of<op::Quantize>(last.op) || !is_integer(type)) return std::nullopt;
  const std::vector<double> scales = scales_of(site, last);
  if (scales.size() != 1) return std::nullopt;

  const int64_t zero_point = site.tensor(last.inputs[2]).integer_at(0);
  const Range range = range_of(type);
  Tail tail{
      last.inputs[0], scales[0], zero_point, {range.low - zero_point, range.high - zero_point}};
  while (site.value(tail.start).real && absorb(site, site.graph.producer(tail.start), tail)) {
    tail.start = site.graph.producer(tail.start).inputs[0];
  }
  return tail;
}

}  // namespace exactq::prover
