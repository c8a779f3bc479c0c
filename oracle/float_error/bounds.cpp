#include "oracle/float_error/bounds.hpp"

#include <set>

#include "oracle/destination.hpp"
#include "oracle/float_error/step.hpp"
#include "oracle/stored.hpp"

namespace exactq::oracle {
namespace {

Interval whole_range(DataType type) {
  const Range range = range_of(type);
  return {static_cast<double>(range.low),
          type == DataType::UInt64 ? 0x1p64 : static_cast<double>(range.high)};
}

Ranges points_of(const Tensor& tensor) {
  const Stored elements(tensor);
  Ranges points(tensor.size());
  for (int64_t i = 0; i < tensor.size(); ++i) points[i] = elements.number<Interval>(i);
  return points;
}

// ONNX does not say what becomes of a number that its integer type cannot hold.
void truncate(Ranges& ranges, DataType type) {
  const Interval all = whole_range(type);
  for (Interval& x : ranges) {
    x = {std::trunc(x.low), std::trunc(x.high)};
    if (!(all.low <= x.low && x.high <= all.high)) x = all;
  }
}

// Rounding is monotone, so the ends decide.
void round_to_type(Ranges& ranges, const Site& site) {
  Destination destination(site, {1});
  const auto rounded = [&](double end) {
    return destination.store(0, Interval(end)) ? destination.tensor().real_at(0) : 0;
  };
  for (Interval& x : ranges) {
    if (x.is_unknown()) continue;
    const Interval ends(rounded(x.low), rounded(x.high));
    x = ends.is_point() ? ends : Interval::between(ends.low, ends.high);
  }
}

void allow_steps(Ranges& ranges, DataType type, double steps) {
  if (is_integer(type)) {
    const Interval all = whole_range(type);
    for (Interval& x : ranges)
      x = {std::max(x.low - steps, all.low), std::min(x.high + steps, all.high)};
    return;
  }
  const FloatFormat format = format_of(type);
  const double growth = std::pow(1 + std::ldexp(1, 1 - format.precision), steps) - 1;
  for (Interval& x : ranges) {
    const double reach = std::max(magnitude_of(x), std::ldexp(1, format.min_exponent)) * growth;
    x = Interval::between(x.low - reach, x.high + reach);
  }
}

// Carries ranges forward from the graph's inputs. Folded constants are computed again, since a
// runtime folds them in floats.
class Propagation {
 public:
  Propagation(const Graph& graph, ValueId output, const Tensors& exact, int64_t steps)
      : graph_(graph),
        output_(output),
        exact_(exact),
        steps_(static_cast<double>(steps)),
        uses_(graph.values.size()),
        results_(graph.values.size()) {
    uses_[output] = 1;
    for (auto node = graph.nodes.rbegin(); node != graph.nodes.rend(); ++node) {
      if (uses_[node->output] == 0) continue;
      for (const ValueId input : node->inputs) ++uses_[input];
      const bool is_integer_product = std::holds_alternative<op::Round>(node->op) &&
                                      is_integer(graph.values[node->output].type);
      if (is_integer_product) integer_origins_.insert(node->origin);
    }
  }

  Ranges run() && {
    for (ValueId id = 0; id < std::ssize(graph_.values); ++id) {
      const Value& value = graph_.values[id];
      if (uses_[id] > 0 && value.producer == kNone)
        results_[id].ranges = points_of(value.constant ? value.constant : exact_[id]);
    }
    for (const Node& node : graph_.nodes) {
      if (uses_[node.output] > 0) evaluate(node);
    }
    return std::move(results_[output_].ranges);
  }

 private:
  void evaluate(const Node& node) {
    FloatStep step{{graph_, exact_, node}};
    if (!integer_origins_.contains(node.origin))
      step.precision = Precision(step.site.output().type);
    for (const ValueId input : node.inputs) {
      step.operands.push_back(&results_[input].ranges);
      step.earlier_terms = std::max(step.earlier_terms, results_[input].terms);
    }
    results_[node.output] = with_float_error(step);
    if (!step.site.output().real) store(step.site, results_[node.output].ranges);
    for (const ValueId input : node.inputs) {
      if (--uses_[input] == 0) results_[input] = {};
    }
  }

  void store(const Site& site, Ranges& ranges) {
    const DataType type = site.output().type;
    if (is_integer(type)) {
      truncate(ranges, type);
    } else if (site.as<op::Quantize>() || site.as<op::Cast>()) {
      round_to_type(ranges, site);
    }
    const bool may_be_off = site.as<op::Quantize>() && !site.output().constant &&
                            (site.node.output != output_ || is_fusion_);
    if (may_be_off) allow_steps(ranges, type, steps_);
    is_fusion_ |= may_be_off;
  }

  const Graph& graph_;
  ValueId output_;
  const Tensors& exact_;
  double steps_;
  std::vector<int> uses_;
  std::vector<FloatResult> results_;
  std::set<int> integer_origins_;  // ConvInteger and MatMulInteger, which no float takes part in.
  bool is_fusion_ = false;
};

}  // namespace

std::vector<FloatBounds> float_bounds(const Graph& graph, ValueId output, const Tensors& exact,
                                      int64_t steps) {
  std::vector<FloatBounds> bounds;
  for (const Interval x : Propagation(graph, output, exact, steps).run())
    bounds.push_back({x.low, x.high});
  return bounds;
}

}  // namespace exactq::oracle
