#include "oracle/stairs.hpp"

#include "oracle/ops/binary.hpp"
#include "oracle/ops/unary.hpp"
#include "oracle/oracle.hpp"

// Halves the range until the function's enclosure over each part rounds to one integer. That
// assumes nothing of its shape, and takes a few dozen enclosures for each stair. A single operand
// that its enclosure leaves open is evaluated exactly.
namespace exactq::oracle {
namespace {

constexpr int64_t kMostStairs = int64_t{1} << 23;
constexpr int64_t kEnclosuresPerValue = 1024;

// One element of the output, as a function of an interval.
class Element {
 public:
  Element(const Graph& graph, int64_t index)
      : graph_(graph),
        values_(graph.values.size()),
        slopes_(graph.values.size()),
        offsets_(graph.values.size()) {
    const Shape& shape = graph.values[graph.outputs[0]].shape;
    for (size_t id = 0; id < values_.size(); ++id) {
      const Value& value = graph.values[id];
      if (value.constant) {
        values_[id] = Interval(value.constant.real_at(broadcast_index(index, value.shape, shape)));
      } else if (const auto* affine = std::get_if<op::Affine>(&graph.nodes[value.producer].op)) {
        slopes_[id] = affine->scales.empty() ? Interval(0.0)
                                             : Interval::of(affine->scales[0].at(index, shape));
        offsets_[id] = Interval::of(affine->offset.at(index, shape));
      }
    }
  }

  // What the final Q rounds; nothing if no operand in the range has a meaning.
  std::optional<Interval> over(Range range) {
    values_[0] = {static_cast<double>(range.low), static_cast<double>(range.high)};
    for (const Node& node : std::span(graph_.nodes).first(graph_.nodes.size() - 1)) {
      if (is_outside_domain(node)) return std::nullopt;
      const auto enclosure = [&](const auto& op) { return enclose(op, node); };
      values_[node.output] = without_negative_zero(std::visit(enclosure, node.op));
      if (values_[node.output].is_unknown()) return Interval::unknown();
    }
    return input(graph_.nodes.back(), 0);
  }

 private:
  Interval input(const Node& node, size_t k) const { return values_[node.inputs[k]]; }

  bool is_outside_domain(const Node& node) const {
    const auto* unary = std::get_if<op::Unary>(&node.op);
    return unary != nullptr && (unary->kind == op::Unary::Log || unary->kind == op::Unary::Sqrt) &&
           input(node, 0).high < 0;
  }

  // Whether the node's result is only multiplied by a float's reciprocal, and then rounded.
  bool is_last_function(const Node& node) const {
    return graph_.producer(graph_.nodes.back().inputs[0]).inputs[0] == node.output;
  }

  Interval enclose(const op::Unary& unary, const Node& node) const {
    // Doubles end near e^709, and e^600 saturates on every grid.
    const bool is_capped = unary.kind == op::Unary::Exp && is_last_function(node);
    return oracle::apply(unary, is_capped ? min(input(node, 0), Interval(600.0)) : input(node, 0));
  }
  Interval enclose(const op::Affine&, const Node& node) const {
    return offsets_[node.output] + slopes_[node.output] * values_[0];
  }
  Interval enclose(const op::Binary& binary, const Node& node) const {
    return oracle::apply(binary.kind, input(node, 0), input(node, 1));
  }
  Interval enclose(const op::Clip&, const Node& node) const {
    return clamp(input(node, 0), input(node, 1), input(node, 2));
  }
  Interval enclose(const op::Where&, const Node& node) const {
    const Order condition = sign_of(input(node, 0));
    return condition == Order::Unknown ? Interval::unknown()
                                       : input(node, condition == Order::Equal ? 2 : 1);
  }
  Interval enclose(const op::Sum&, const Node& node) const {
    Interval sum(0.0);
    for (const ValueId term : node.inputs) sum = sum + values_[term];
    return sum;
  }
  Interval enclose(const op::BatchNormalize& op, const Node& node) const {
    const Interval deviation = sqrt(input(node, 4) + Interval(op.epsilon));
    return (input(node, 0) - input(node, 3)) / deviation * input(node, 1) + input(node, 2);
  }
  static Interval enclose(const auto&, const Node&) { return Interval::unknown(); }

  const Graph& graph_;
  std::vector<Interval> values_;
  std::vector<Interval> slopes_;  // Of the Affine nodes, by their outputs.
  std::vector<Interval> offsets_;
};

class Subdivision {
 public:
  Subdivision(const Graph& graph, int64_t index, Range bounds)
      : graph_(graph),
        index_(index),
        bounds_(bounds),
        element_(graph, index),
        budget_(kEnclosuresPerValue * (bounds.high - bounds.low + 256)) {}

  Stairs over(Range range) && {
    divide(range);
    if (stairs_.empty()) stairs_.push_back({range.low, bounds_.low});
    stairs_.front().start = range.low;
    return std::move(stairs_);
  }

 private:
  void divide(Range range) {
    if (--budget_ < 0) {
      throw Undecided("{}: its steps were not found within the limit of work",
                      graph_.nodes.back().label);
    }
    const std::optional<Interval> enclosure = element_.over(range);
    if (!enclosure) return;
    if (const std::optional<int64_t> value = round_within(*enclosure, bounds_)) {
      add(range.low, *value);
    } else if (range.low == range.high) {
      settle(range.low);
    } else {
      const int64_t middle = range.low + (range.high - range.low) / 2;
      divide({range.low, middle});
      divide({middle + 1, range.high});
    }
  }

  void settle(int64_t operand) {
    constexpr int64_t kCostInEnclosures = 16;
    budget_ -= kCostInEnclosures;
    const Tensors tensors{
        Tensor::of_integers(graph_.values[0].type, graph_.values[0].shape, {operand})};
    try {
      const Tensor value =
          evaluate_elements(graph_, region_of(graph_, graph_.outputs[0]), tensors, {&index_, 1});
      add(operand, std::clamp(value.integer_at(0), bounds_.low, bounds_.high));
    } catch (const NoMeaning&) {
      return;
    }
  }

  void add(int64_t start, int64_t value) {
    if (stairs_.empty() || stairs_.back().value != value) stairs_.push_back({start, value});
  }

  const Graph& graph_;
  const int64_t index_;
  const Range bounds_;
  Element element_;
  int64_t budget_;
  Stairs stairs_;
};

}  // namespace

Array<Stairs> stairs_of(const Graph& graph, Range range, const Array<Range>& bounds) {
  const Shape& shape = graph.values[graph.outputs[0]].shape;
  Array<Stairs> all(shape, {});
  int64_t count = 0;
  for (int64_t index = 0; index < element_count(shape); ++index) {
    all.values.push_back(Subdivision(graph, index, bounds.at(index, shape)).over(range));
    count += std::ssize(all.values.back());
    if (count > kMostStairs) {
      throw Undecided("{}: it has more than {} steps", graph.nodes.back().label, kMostStairs);
    }
  }
  return all;
}

}  // namespace exactq::oracle
