#include "prover/pairing/fusion.hpp"

#include "prover/pairing/elementwise.hpp"

namespace exactq::prover::pairing {
namespace {

constexpr int64_t kMostNudges = 81;

// After any other, errors of both signs could add up to more than nudging all elements alike gives.
bool keeps_errors_apart(const Operator& op) {
  const auto* pool = std::get_if<op::Pool>(&op);
  return is_elementwise(op) || (pool != nullptr && pool->kind == op::Pool::Max) ||
         is_any_of<op::Quantize, op::Dequantize, op::Round, op::Cast, op::Reshape, op::Move,
                   op::Concat>(op);
}

// Whether the result never falls as the operands rise, but for the sign of a scale.
bool is_monotonic(const Operator& op) {
  if (const auto* unary = std::get_if<op::Unary>(&op)) {
    using enum op::Unary::Kind;
    return unary->kind == Relu || unary->kind == Sigmoid || unary->kind == Tanh ||
           (unary->kind == LeakyRelu && unary->alpha >= 0);
  }
  if (const auto* binary = std::get_if<op::Binary>(&op)) {
    using enum op::Binary::Kind;
    return binary->kind == Add || binary->kind == Min || binary->kind == Max;
  }
  return !is_any_of<op::Where, op::Cast, op::Affine, op::BatchNormalize>(op);
}

// Nudges move all elements of a Q alike. That is not all that can happen if two of them meet, as in
// the difference of two slices. And a function that turns has extremes between two codes.
Pair::Fusion place_of_fusion(const Graph& graph, const Pair& pair) {
  // For each value, and each fused Q above it, the last tensor that moved that Q's elements.
  std::map<ValueId, std::map<ValueId, ValueId>> routes;
  for (const ValueId tensor : pair.fused) routes[tensor][tensor] = tensor;
  bool turns = false;
  for (const Region& region : pair.original.regions) {
    for (const NodeId id : region.nodes) {
      const Node& node = graph.nodes[id];
      const bool moves = is_any_of<op::Reshape, op::Move, op::Concat, op::Pool>(node.op);
      for (const ValueId input : node.inputs) {
        if (!routes.contains(input)) continue;
        turns = turns || !is_monotonic(node.op);
        if ((turns && is_any_of<op::Pool>(node.op)) ||
            (input != node.inputs[0] && is_any_of<op::Quantize, op::Dequantize>(node.op)))
          return Pair::Anywhere;
        for (const auto& [tensor, before] : routes[input]) {
          const ValueId route = moves ? node.output : before;
          if (routes[node.output].emplace(tensor, route).first->second != route)
            return Pair::Anywhere;
        }
      }
    }
  }
  return turns ? Pair::WithinItsWidth : Pair::Inside;
}

bool is_fused_rounding(Side& side, const Region& region, ValueId end) {
  const Graph& graph = side.graph;
  if (!std::holds_alternative<op::Quantize>(graph.producer(region.output).op)) return false;
  const std::set<Slot> core = side.core(region.output);
  return core != side.core(end) && std::ranges::none_of(region.inputs, [&](ValueId input) {
           return !graph.values[input].constant && side.core(input) == core;
         });
}

}  // namespace

void note_fused_roundings(Side& original, const std::vector<bool>& discrete, Pair& pair) {
  const Graph& graph = original.graph;
  pair.fused.clear();
  std::set<ValueId> uncertain;
  bool is_judgeable = true;
  for (const Region& region : pair.original.regions) {
    for (const NodeId id : region.nodes) {
      const Node& node = graph.nodes[id];
      if (std::ranges::none_of(node.inputs,
                               [&](ValueId input) { return uncertain.contains(input); }))
        continue;
      uncertain.insert(node.output);
      is_judgeable = is_judgeable && keeps_errors_apart(node.op);
    }
    if (pair.allowed == 0 || discrete[region.output] || region.output == pair.original.output ||
        !is_fused_rounding(original, region, pair.original.output))
      continue;
    pair.fused.push_back(region.output);
    uncertain.insert(region.output);
    is_judgeable = is_judgeable && is_integer(graph.values[region.output].type);
  }
  if (!is_judgeable) return;

  std::vector<std::map<ValueId, int64_t>> nudges{{}};
  for (const ValueId tensor : pair.fused) {
    if (pair.allowed > kMostNudges || std::ssize(nudges) * (2 * pair.allowed + 1) > kMostNudges)
      return;
    for (const auto& start : std::exchange(nudges, {})) {
      for (int64_t amount = -pair.allowed; amount <= pair.allowed; ++amount)
        nudges.emplace_back(start)[tensor] = amount;
    }
  }
  pair.nudges = std::move(nudges);
  pair.fusion = place_of_fusion(graph, pair);
}

Distance distance_from_span(Algebra& algebra, const std::vector<Term>& ends, const Term& term,
                            int64_t allowed) {
  const auto is_usable = [&](const Term& each) {
    return each.shape == term.shape && algebra.bounds(each.sum);
  };
  if (!is_usable(term) || !std::ranges::all_of(ends, is_usable)) return {};
  Elementwise each(algebra, term.shape);
  Sum least = ends[0].sum;
  Sum greatest = least;
  for (const Term& end : ends) {
    least = each.minimum(least, end.sum);
    greatest = each.maximum(greatest, end.sum);
  }
  return distance_between(
      algebra, {each.minimum(each.maximum(term.sum, least), greatest), term.shape}, term, allowed);
}

}  // namespace exactq::prover::pairing
