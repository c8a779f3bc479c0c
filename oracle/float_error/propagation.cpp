#include "oracle/float_error/propagation.hpp"

#include "graph/discrete.hpp"
#include "oracle/destination.hpp"
#include "oracle/stored.hpp"

namespace exactq::oracle {
namespace {

// A range can pass one Q, but neither two nor a long sum.
constexpr int kTooMuchMixing = 2;

int mixing_of(const Operator& op) {
  if (is_any_of<op::Conv, op::MatMul, op::Gemm, op::Normalize, op::Reduce>(op))
    return kTooMuchMixing;
  return std::holds_alternative<op::Quantize>(op) ? 1 : 0;
}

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
void round_to_type(Ranges& ranges, const Site& site, bool may_be_skipped) {
  Destination destination(site, {1});
  const auto rounded = [&](double end) {
    return destination.store(0, Interval(end)) ? destination.tensor().real_at(0) : 0;
  };
  for (Interval& x : ranges) {
    if (x.is_unknown()) continue;
    Interval ends(rounded(x.low), rounded(x.high));
    if (may_be_skipped) ends = {std::min(ends.low, x.low), std::max(ends.high, x.high)};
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

// Half a step of int8 in each row, with room for the rounding of its scale.
Ranges quantized_by_row(Ranges ranges, int64_t length) {
  for (auto row = ranges.begin(); row != ranges.end(); row += length) {
    Interval largest(0.0);
    for (const Interval x : std::span(row, length)) largest = max(largest, abs(x));
    const Interval error = Interval::between(-largest.high / 250, largest.high / 250);
    for (Interval& x : std::span(row, length)) x = x + error;
  }
  return ranges;
}

}  // namespace

Propagation::Propagation(const Graph& graph, const std::vector<ValueId>& outputs,
                         const Tensors& exact, const Leeway& leeway, Case errors)
    : graph_(graph),
      outputs_(outputs),
      exact_(exact),
      leeway_(leeway),
      case_(errors),
      discrete_(exact_discrete_values(graph)),
      uses_(graph.values.size()),
      mixing_(graph.values.size()),
      is_read_(graph.values.size()) {
  for (const ValueId output : outputs) ++uses_[output];
  for (auto node = graph.nodes.rbegin(); node != graph.nodes.rend(); ++node) {
    if (uses_[node->output] == 0) continue;
    for (const ValueId input : node->inputs) {
      ++uses_[input];
      is_read_[input] = true;
      mixing_[input] = std::max(mixing_[input], mixing_[node->output] + mixing_of(node->op));
    }
    const bool is_integer_product =
        std::holds_alternative<op::Round>(node->op) && is_integer(graph.values[node->output].type);
    if (is_integer_product) integer_origins_.insert(node->origin);
  }
}

std::vector<Ranges> Propagation::run() {
  uses_left_ = uses_;
  results_.assign(graph_.values.size(), std::nullopt);
  is_fusion_ = false;
  // Weights wait for their first use, since the ranges of all of them may not fit in memory.
  const auto is_constant = [&](ValueId id) { return bool{graph_.values[id].constant}; };
  for (const Node& node : graph_.nodes) {
    const bool waits =
        graph_.values[node.output].real && std::ranges::all_of(node.inputs, is_constant);
    if (uses_[node.output] > 0 && !waits) evaluate(node);
  }
  std::vector<Ranges> ranges;
  for (const ValueId output : outputs_) {
    provide(output);
    ranges.push_back(results_[output]->ranges);
  }
  return ranges;
}

void Propagation::provide(ValueId value) {
  if (results_[value]) return;
  const Value& facts = graph_.values[value];
  if (facts.producer != kNone) return evaluate(graph_.producer(value));
  results_[value] = {points_of(facts.constant ? facts.constant : exact_[value])};
  if (!leeway_.has_wider_inputs || facts.constant || bit_width(facts.type) != 16) return;
  const Precision precision(facts.type);
  for (Interval& x : results_[value]->ranges) {
    if (is_float(facts.type) && std::isinf(x.low)) x = Interval::unknown();
    x = precision.widen(x, precision.after(1), magnitude_of(x) + outward::kTiny);
  }
}

void Propagation::evaluate(const Node& node) {
  const Value& output = graph_.values[node.output];
  if (case_ == Case::Typical && discrete_[node.output] && exact_[node.output]) {
    results_[node.output] = {points_of(exact_[node.output])};
  } else {
    Ranges& ranges = results_[node.output].emplace(result_of(node)).ranges;
    if (!output.real) store({graph_, exact_, node}, ranges);
    // Typical ranges are generous, and rounding errors keep to their middle.
    if (is_drawn(node.output)) draw_from(ranges, output.type, 0.5);
  }
  for (const ValueId input : node.inputs) {
    if (--uses_left_[input] == 0) results_[input].reset();
  }
}

FloatResult Propagation::result_of(const Node& node) {
  FloatStep step{{graph_, exact_, node}};
  for (const ValueId input : node.inputs) {
    provide(input);
    step.operands.push_back(&results_[input]->ranges);
    step.earlier_terms = std::max(step.earlier_terms, results_[input]->terms);
  }
  DataType type = step.site.output().type;
  Ranges factor;
  if (const auto coarser = leeway_.coarser_types.find(node.origin);
      coarser != leeway_.coarser_types.end()) {
    if (is_float(coarser->second)) {
      if (is_float(type) && format_of(coarser->second).precision < format_of(type).precision)
        type = coarser->second;
    } else if (step.site.as<op::MatMul>()) {
      factor = quantized_by_row(step[0], step.site.shape(0).back());
      if (case_ == Case::Typical) draw_from(factor, type, 1);
      step.operands[0] = &factor;
    }
  }
  if (!integer_origins_.contains(node.origin)) step.precision = Precision(type, case_);
  // Whole steps would move even the codes that saturate, and all of those one way.
  if (is_drawn(node.output) && is_integer(type) && !step.site.output().constant &&
      leeway_.steps > 0)
    step.dither = [this] { return draw() * (2 * static_cast<double>(leeway_.steps) - 1); };
  try {
    return with_float_error(step);
  } catch (const NoMeaning&) {
    // An error has made a divisor zero.
    return {Ranges(element_count(step.site.output().shape), Interval::unknown())};
  }
}

void Propagation::store(const Site& site, Ranges& ranges) {
  const DataType type = site.output().type;
  const ValueId output = site.node.output;
  if (is_integer(type)) {
    truncate(ranges, type);
  } else if (site.as<op::Quantize>() || site.as<op::Cast>()) {
    // A runtime may keep float32 between two nodes of a 16-bit type.
    round_to_type(ranges, site, bit_width(type) == 16 && is_read_[output]);
  }
  const bool may_be_off =
      site.as<op::Quantize>() && !site.output().constant && (is_read_[output] || is_fusion_);
  const bool is_dithered = is_drawn(output) && is_integer(type);
  if (may_be_off && !is_dithered) allow_steps(ranges, type, static_cast<double>(leeway_.steps));
  is_fusion_ |= may_be_off;
}

bool Propagation::is_drawn(ValueId value) const {
  return case_ == Case::Typical && mixing_[value] >= kTooMuchMixing;
}

// Between -1/2 and 1/2.
double Propagation::draw() {
  has_drawn_ = true;
  return static_cast<double>(random_() >> 11) * 0x1p-53 - 0.5;
}

void Propagation::draw_from(Ranges& ranges, DataType type, double part) {
  for (Interval& x : ranges) {
    if (x.is_point() || x.is_unknown()) continue;
    const double value = x.low / 2 + x.high / 2 + draw() * (x.high - x.low) * part;
    x = Interval(is_integer(type) ? std::nearbyint(value) : value);
  }
}

}  // namespace exactq::oracle
