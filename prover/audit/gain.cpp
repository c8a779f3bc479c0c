#include "prover/audit/gain.hpp"

#include <algorithm>
#include <cmath>
#include <map>
#include <set>

#include "prover/arithmetic/product.hpp"

namespace exactq::prover {
namespace {

constexpr double kUnbounded = INFINITY;

// The steepest slope of each function, rounded up.
double slope_of(const op::Unary& unary) {
  switch (unary.kind) {
    case op::Unary::Neg:
    case op::Unary::Abs:
    case op::Unary::Relu:
    case op::Unary::Tanh:
      return 1;
    case op::Unary::LeakyRelu:
      return std::max(1.0F, std::fabs(unary.alpha));
    case op::Unary::HardSigmoid:
      return std::fabs(unary.alpha);
    case op::Unary::HardSwish:
      return 1.5;
    case op::Unary::Sigmoid:
      return 0.25;
    case op::Unary::Erf:
    case op::Unary::Gelu:
    case op::Unary::GeluTanh:
      return 1.13;
    default:
      return kUnbounded;
  }
}

// Zero even if the other is unbounded.
double times(double a, double b) { return a == 0 || b == 0 ? 0 : a * b; }

double magnitude_after(const op::Unary& unary, double magnitude) {
  switch (unary.kind) {
    case op::Unary::Tanh:
    case op::Unary::HardSigmoid:
    case op::Unary::Sigmoid:
    case op::Unary::Erf:
      return 1;
    default:  // The others with a slope pass through zero.
      return slope_of(unary) == kUnbounded ? kUnbounded : slope_of(unary) * magnitude;
  }
}

bool selects_or_averages(const Node& node) {
  return is_any_of<op::Reshape, op::Move, op::Concat, op::Gather, op::Clip, op::Where, op::Pool>(
             node.op) ||
         is_kind<op::Binary>(node, op::Binary::Min) || is_kind<op::Binary>(node, op::Binary::Max) ||
         is_kind<op::TopK>(node, op::TopK::Values) ||
         (is_any_of<op::Reduce>(node.op) && !is_kind<op::Reduce>(node, op::Reduce::Sum)) ||
         (is_any_of<op::Resample>(node.op) && !std::get<op::Resample>(node.op).cubic);
}

// How far a value moves for each unit that the source does, and how large it is.
struct Swing {
  double gain = 0;
  double magnitude = kUnbounded;
};

class Gains {
 public:
  Gains(const Site& site, ValueId source, double magnitude)
      : site_(site), swings_{{source, {1, magnitude}}} {}

  Swing of(ValueId value) const {
    if (swings_.contains(value)) return swings_.at(value);
    if (site_.value(value).real && site_.made_by<op::Dequantize>(value) != nullptr)
      return {0, dequantized_magnitude(site_.graph.producer(value))};
    const Tensor& constant = site_.value(value).constant;
    double most = constant ? 0 : kUnbounded;
    for (int64_t i = 0; i < constant.size(); ++i)
      most = std::max(most, std::fabs(constant.real_at(i)));
    return {0, most};
  }

  void pass_through(const Node& node) {
    if (site_.value(node.output).real && !is_any_of<op::Dequantize>(node.op))
      swings_.try_emplace(node.output, swing_after(node));
  }

 private:
  Swing swing_after(const Node& node) const {
    Swing total{0, 0};
    Swing most{0, 0};
    bool do_others_move = false;
    for (const ValueId& input : node.inputs) {
      const Swing own = of(input);
      do_others_move |= own.gain != 0 && &input != node.inputs.data();
      total = {total.gain + own.gain, total.magnitude + own.magnitude};
      most = {std::max(most.gain, own.gain), std::max(most.magnitude, own.magnitude)};
    }
    if (selects_or_averages(node)) return most;
    if (is_kind<op::Binary>(node, op::Binary::Add) || is_kind<op::Binary>(node, op::Binary::Sub) ||
        is_any_of<op::Sum>(node.op))
      return total;
    if (is_kind<op::Binary>(node, op::Binary::Mul)) return product(node.inputs[0], node.inputs[1]);
    const Swing first = of(node.inputs[0]);
    const double slope = do_others_move ? kUnbounded : slope_in_first(node);
    const Swing result{times(total.gain, slope)};
    if (const auto* unary = std::get_if<op::Unary>(&node.op))
      return {result.gain, magnitude_after(*unary, first.magnitude)};
    if (const auto* softmax = std::get_if<op::Softmax>(&node.op); softmax && !softmax->logarithm)
      return {result.gain, 1};
    const bool keeps_zero = is_any_of<op::Binary, op::Reduce>(node.op) && slope != kUnbounded;
    return keeps_zero ? Swing{result.gain, times(slope, first.magnitude)} : result;
  }

  // Where no other input moves.
  double slope_in_first(const Node& node) const {
    const auto count_along = [&](const std::vector<int>& axes) {
      double count = 1;
      for (const int axis : axes)
        count *= static_cast<double>(site_.value(node.inputs[0]).shape[axis]);
      return count;
    };
    if (const auto* unary = std::get_if<op::Unary>(&node.op)) return slope_of(*unary);
    if (const auto* softmax = std::get_if<op::Softmax>(&node.op))
      return softmax->logarithm ? 2 : 0.5;
    if (const auto* batch = std::get_if<op::BatchNormalize>(&node.op))
      return batch_slope(node, batch->epsilon);
    if (const auto* reduce = std::get_if<op::Reduce>(&node.op)) return count_along(reduce->axes);
    // A row of its Jacobian is (delta - 1/n - y_i y_j / n) / deviation, where |y_i| <= sqrt(n).
    if (const auto* normalize = std::get_if<op::Normalize>(&node.op);
        normalize && normalize->epsilon > 0) {
      return of(node.inputs[1]).magnitude * (2 + std::sqrt(count_along(normalize->axes))) /
             std::sqrt(double{normalize->epsilon});
    }
    if (is_kind<op::Binary>(node, op::Binary::PRelu))
      return std::max(1.0, of(node.inputs[1]).magnitude);
    if (!is_kind<op::Binary>(node, op::Binary::Div)) return kUnbounded;
    const Tensor& divisor = site_.value(node.inputs[1]).constant;
    double most = divisor ? 0 : kUnbounded;
    for (int64_t i = 0; i < divisor.size(); ++i)
      most = std::max(most, 1 / std::fabs(divisor.real_at(i)));
    return most;
  }

  Swing product(ValueId a, ValueId b) const {
    const Swing left = of(a);
    const Swing right = of(b);
    return {std::min({times(left.gain, right.magnitude) + times(right.gain, left.magnitude),
                      gated_gain(a, b), gated_gain(b, a)}),
            times(left.magnitude, right.magnitude)};
  }

  // Of x * sigmoid(x), and of the same with HardSigmoid, whose slope is 2 alpha x + beta at most.
  double gated_gain(ValueId x, ValueId gate) const {
    const auto* unary = site_.value(gate).real ? site_.made_by<op::Unary>(gate) : nullptr;
    if (unary == nullptr || site_.graph.producer(gate).inputs[0] != x) return kUnbounded;
    if (unary->kind == op::Unary::Sigmoid) return 1.1 * of(x).gain;
    if (unary->kind != op::Unary::HardSigmoid) return kUnbounded;
    return (1 + std::fabs(1 - double{unary->beta})) * of(x).gain;
  }

  // For any parameters but constants there is no limit.
  double dequantized_magnitude(const Node& node) const {
    const DataType type = site_.value(node.inputs[0]).type;
    if (!is_integer(type) || !site_.value(node.inputs[1]).constant ||
        !site_.value(node.inputs[2]).constant || element_count(site_.value(node.output).shape) == 0)
      return kUnbounded;
    const Factor factor = factor_of(site_, node.output).value();
    double most = 0;
    for (int64_t i = 0; i < factor.constant.size(); ++i) {
      const int64_t own = factor.parameter_of(i);
      const int64_t steps = factor.constant.integer_at(i) - factor.zero_points[own];
      most = std::max(most, std::fabs(factor.scales[own] * static_cast<double>(steps)));
    }
    for (int64_t i = 0; i < std::ssize(factor.scales) && !factor.constant; ++i)
      most = std::max(most, std::fabs(factor.scales[i]) *
                                static_cast<double>(factor.centered_range(i).magnitude()));
    return most;
  }

  double batch_slope(const Node& node, double epsilon) const {
    const Tensor& gain = site_.value(node.inputs[1]).constant;
    const Tensor& variance = site_.value(node.inputs[4]).constant;
    if (!gain || !variance || gain.size() != variance.size()) return kUnbounded;
    double most = 0;
    for (int64_t i = 0; i < gain.size(); ++i)
      most = std::max(most, std::fabs(gain.real_at(i)) / std::sqrt(variance.real_at(i) + epsilon));
    return most;
  }

  const Site& site_;
  std::map<ValueId, Swing> swings_;
};

}  // namespace

std::optional<double> steps_per_unit(const Site& site) {
  if (gives_the_accumulator(site)) return 1;
  const Node& last = site.last_node();
  if (!is_any_of<op::Quantize>(last.op) || !is_integer(site.value(last.output).type) ||
      !has_parameters(site, last))
    return std::nullopt;
  double steps = 0;
  for (const double scale : scales_of(site, last)) steps = std::max(steps, 1 / std::fabs(scale));
  return steps;
}

std::optional<double> gain_from(const Site& site, ValueId real, double magnitude) {
  const std::optional<double> steps = steps_per_unit(site);
  if (!steps) return std::nullopt;
  Gains gains(site, real, magnitude);
  // What the source is made from plays no part, and its weights are many.
  const std::vector<NodeId> before = region_of(site.graph, real).nodes;
  for (const NodeId id : site.region.nodes) {
    if (!std::ranges::binary_search(before, id)) gains.pass_through(site.graph.nodes[id]);
  }
  const double gain = *steps * gains.of(site.last_node().inputs[0]).gain;
  return std::isfinite(gain) ? std::optional(gain) : std::nullopt;
}

bool is_gain_rough(const Site& site, ValueId real) {
  return !gain_from(site, real, kUnbounded) ||
         std::ranges::any_of(site.region.nodes, [&](NodeId id) {
           return is_any_of<op::Normalize>(site.graph.nodes[id].op);
         });
}

bool keeps_places(const Site& site, ValueId real) {
  const int64_t size = element_count(site.value(real).shape);
  std::set<ValueId> reached{real};
  for (const NodeId id : site.region.nodes) {
    const Node& node = site.graph.nodes[id];
    if (std::ranges::none_of(node.inputs, [&](ValueId input) { return reached.contains(input); }))
      continue;
    const bool keeps =
        is_elementwise(node.op) || is_any_of<op::Quantize, op::Round, op::Reshape>(node.op);
    if (!keeps || element_count(site.value(node.output).shape) != size) return false;
    reached.insert(node.output);
  }
  return true;
}

}  // namespace exactq::prover
