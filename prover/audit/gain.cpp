#include "prover/audit/gain.hpp"

#include <algorithm>
#include <cmath>
#include <map>
#include <set>

#include "prover/arithmetic/factor.hpp"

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

class Gains {
 public:
  Gains(const Site& site, ValueId source) : site_(site), gains_{{source, 1}} {}

  double of(ValueId value) const { return gains_.contains(value) ? gains_.at(value) : 0; }

  void pass_through(const Node& node) {
    double total = 0;
    double most = 0;
    for (const ValueId input : node.inputs) {
      total += of(input);
      most = std::max(most, of(input));
    }
    if (total != 0) gains_[node.output] = gain_of(node, total, most);
  }

 private:
  double gain_of(const Node& node, double total, double most) const {
    if (const auto* unary = std::get_if<op::Unary>(&node.op)) return total * slope_of(*unary);
    if (const auto* softmax = std::get_if<op::Softmax>(&node.op))
      return total * (softmax->logarithm ? 2 : 0.5);
    if (const auto* batch = std::get_if<op::BatchNormalize>(&node.op))
      return total * batch_slope(node, batch->epsilon);
    if (is_kind<op::Binary>(node, op::Binary::Mul))
      return product_gain(node.inputs[0], node.inputs[1]);
    if (is_kind<op::Binary>(node, op::Binary::Add) || is_kind<op::Binary>(node, op::Binary::Sub) ||
        is_any_of<op::Sum>(node.op))
      return total;
    const bool selects_or_averages =
        is_any_of<op::Reshape, op::Move, op::Concat, op::Gather, op::Clip, op::Where, op::Pool>(
            node.op) ||
        is_kind<op::Binary>(node, op::Binary::Min) || is_kind<op::Binary>(node, op::Binary::Max) ||
        (is_any_of<op::Reduce>(node.op) && !is_kind<op::Reduce>(node, op::Reduce::Sum)) ||
        (is_any_of<op::Resample>(node.op) && !std::get<op::Resample>(node.op).cubic);
    return selects_or_averages ? most : kUnbounded;
  }

  double product_gain(ValueId a, ValueId b) const {
    if (of(a) == 0) std::swap(a, b);
    if (of(b) == 0) return of(a) * magnitude_of(b);
    // x * sigmoid(x) has a slope below 1.1.
    return is_sigmoid_of(a, b) || is_sigmoid_of(b, a) ? 1.1 * std::max(of(a), of(b)) : kUnbounded;
  }

  bool is_sigmoid_of(ValueId value, ValueId argument) const {
    const Node& node = site_.graph.producer(value);
    return is_kind<op::Unary>(node, op::Unary::Sigmoid) && node.inputs[0] == argument;
  }

  double magnitude_of(ValueId value) const {
    double most = 0;
    if (const Tensor& constant = site_.value(value).constant) {
      for (const double element : constant.reals()) most = std::max(most, std::fabs(element));
      return most;
    }
    const std::optional<Factor> factor = factor_of(site_, value);
    if (!factor) return kUnbounded;
    for (int64_t i = 0; i < std::ssize(factor->scales); ++i)
      most = std::max(most, std::fabs(factor->scales[i]) *
                                static_cast<double>(factor->centered_range(i).magnitude()));
    return most;
  }

  double batch_slope(const Node& node, double epsilon) const {
    const Tensor& gain = site_.value(node.inputs[1]).constant;
    const Tensor& variance = site_.value(node.inputs[4]).constant;
    if (!gain || !variance || gain.size() != variance.size() ||
        of(node.inputs[2]) + of(node.inputs[3]) != 0)
      return kUnbounded;
    double most = 0;
    for (int64_t i = 0; i < gain.size(); ++i)
      most = std::max(most, std::fabs(gain.real_at(i)) / std::sqrt(variance.real_at(i) + epsilon));
    return most;
  }

  const Site& site_;
  std::map<ValueId, double> gains_;
};

}  // namespace

std::optional<double> gain_from(const Site& site, ValueId real) {
  const Node& last = site.last_node();
  if (!is_any_of<op::Quantize>(last.op) || !is_integer(site.value(last.output).type))
    return std::nullopt;
  Gains gains(site, real);
  for (const NodeId id : site.region.nodes) gains.pass_through(site.graph.nodes[id]);
  double gain = 0;
  for (const double scale : scales_of(site, last)) gain = std::max(gain, 1 / std::fabs(scale));
  gain *= gains.of(last.inputs[0]);
  return std::isfinite(gain) ? std::optional(gain) : std::nullopt;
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
