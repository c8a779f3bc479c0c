#include "prover/arithmetic/selection.hpp"

#include <algorithm>
#include <cmath>
#include <map>
#include <numeric>
#include <set>

#include "prover/arithmetic/tail.hpp"
#include "prover/linear.hpp"
#include "prover/movement.hpp"

namespace exactq::prover {
namespace {

constexpr const char* kBetweenCodes = "an operand of its product lies between two codes";

using Element = std::pair<ValueId, int64_t>;

bool averages(const Node& node) {
  return is_kind<op::Pool>(node, op::Pool::Average) ||
         is_kind<op::Pool>(node, op::Pool::AverageWithPads) ||
         is_kind<op::Reduce>(node, op::Reduce::Mean);
}

bool takes_least(const Node& node) {
  return is_kind<op::Reduce>(node, op::Reduce::Min) || is_kind<op::Binary>(node, op::Binary::Min);
}

// The inputs from which a node takes its elements; none if it computes others.
std::span<const ValueId> selected_inputs(const Site& site, const Node& node) {
  if (is_any_of<op::Concat>(node.op) || is_kind<op::Binary>(node, op::Binary::Min) ||
      is_kind<op::Binary>(node, op::Binary::Max))
    return node.inputs;
  const bool takes_first = is_any_of<op::Reshape, op::Gather>(node.op) ||
                           (is_any_of<op::Move>(node.op) && fills_with_zero(site, node)) ||
                           is_kind<op::Pool>(node, op::Pool::Max) ||
                           is_kind<op::Reduce>(node, op::Reduce::Max) || takes_least(node) ||
                           averages(node) || limits_of(site, node);
  return std::span(node.inputs).first(takes_first ? 1 : 0);
}

void add_reduced(const Shape& from, const std::vector<int>& axes, const Shape& place, ValueId input,
                 std::vector<Element>& taps) {
  const Shape strides = row_major_strides(from);
  taps.emplace_back(input,
                    std::inner_product(place.begin(), place.end(), strides.begin(), int64_t{0}));
  for (const int axis : axes) {
    const int64_t count = std::ssize(taps);
    for (int64_t i = count; i < count * from[axis]; ++i)
      taps.emplace_back(input, taps[i - count].second + strides[axis]);
  }
}

Element concatenated(const Site& site, const Node& node, int axis, int64_t index) {
  const auto [outer, length, inner] = split_at(site.value(node.output).shape, axis);
  int64_t position = index / inner % length;
  const ValueId* input = node.inputs.data();
  for (; position >= site.value(*input).shape[axis]; ++input)
    position -= site.value(*input).shape[axis];
  const int64_t line = index / inner / length * site.value(*input).shape[axis] + position;
  return {*input, line * inner + index % inner};
}

int64_t gathered(const Site& site, const Node& node, int axis, int64_t index) {
  const auto [outer, length, inner] = split_at(site.value(node.inputs[0]).shape, axis);
  const Tensor indices = site.tensor(node.inputs[1]);
  const int64_t position = indices.integer_at(index / inner % indices.size());
  known_if(-length <= position && position < length, "an index is out of range");
  return (index / inner / indices.size() * length + (position + length) % length) * inner +
         index % inner;
}

// The elements on which one of a node's output depends; none for a pad.
std::vector<Element> taps_of(const Site& site, const Node& node, int64_t index) {
  const ValueId input = node.inputs[0];
  const Shape& from = site.value(input).shape;
  const Shape& shape = site.value(node.output).shape;
  std::vector<Element> taps;
  if (const auto* pool = std::get_if<op::Pool>(&node.op)) {
    const Shape place = coordinates_of(index, shape);
    const int64_t first = (place[0] * from[1] + place[1]) * split_at(from, 1).inner;
    for_each_tap(pool->window, from, place, false,
                 [&](int64_t, int64_t position) { taps.emplace_back(input, first + position); });
    known_if(!taps.empty(), "a window is empty");
  } else if (const auto* reduce = std::get_if<op::Reduce>(&node.op)) {
    add_reduced(from, reduce->axes, coordinates_of(index, shape), input, taps);
  } else if (const auto* concat = std::get_if<op::Concat>(&node.op)) {
    taps.push_back(concatenated(site, node, concat->axis, index));
  } else if (const auto* gather = std::get_if<op::Gather>(&node.op)) {
    taps.emplace_back(input, gathered(site, node, gather->axis, index));
  } else if (is_any_of<op::Binary>(node.op)) {
    for (const ValueId each : node.inputs)
      taps.emplace_back(each, broadcast_index(index, site.value(each).shape, shape));
  } else {
    if (const auto* move = std::get_if<op::Move>(&node.op)) index = source_of(*move, index);
    if (index != op::Move::kFill) taps.emplace_back(input, index);
  }
  return taps;
}

// Works in steps of the grid, from its zero point.
class Reader {
 public:
  Reader(const Site& site, const Factor& factor) : site_(site), factor_(factor) {}

  double at(Element element) {
    const Node& node = site_.graph.producer(element.first);
    if (is_any_of<op::Dequantize>(node.op)) {
      return static_cast<double>(site_.tensor(node.inputs[0]).integer_at(element.second) -
                                 factor_.zero_points[0]);
    }
    if (!is_any_of<op::Pool, op::Reduce, op::Binary>(node.op)) return of(node, element.second);
    if (!combined_.contains(element)) combined_.emplace(element, of(node, element.second));
    return combined_.at(element);
  }

 private:
  double of(const Node& node, int64_t index) {
    std::vector<double> values;
    for (const Element& tap : taps_of(site_, node, index)) values.push_back(at(tap));
    if (values.empty()) return 0;
    if (averages(node)) return average(node, values);
    if (const std::optional<Limits> limits = limits_of(site_, node))
      return limits->hold(values[0] * factor_.scales[0]) / factor_.scales[0];
    return takes_least(node) ? std::ranges::min(values) : std::ranges::max(values);
  }

  static double average(const Node& node, const std::vector<double>& values) {
    const double total = std::accumulate(values.begin(), values.end(), 0.0);
    if (is_kind<op::Pool>(node, op::Pool::AverageWithPads) && total != 0) {
      int64_t size = 1;
      for (const op::WindowAxis& axis : std::get<op::Pool>(node.op).window) size *= axis.size;
      known_if(size == std::ssize(values), kBetweenCodes);
    }
    const double mean = total / static_cast<double>(values.size());
    known_if(mean == std::floor(mean), kBetweenCodes);
    return mean;
  }

  const Site& site_;
  const Factor& factor_;
  std::map<Element, double> combined_;  // Windows overlap.
};

// Finds the DQs behind a value, and the steps from their zero point that it can take.
class Finder {
 public:
  explicit Finder(const Site& site) : site_(site) {}

  std::optional<Factor> run(ValueId value) && {
    const std::optional<Limits> steps = steps_of(value);
    if (!steps) return std::nullopt;
    const Range all = factor_->centered_range();
    // A pad gives the zero point.
    const auto low = static_cast<double>(all.low);
    const auto high = static_cast<double>(all.high);
    if (steps->low < low || steps->high > high) return std::nullopt;
    factor_->range = {
        factor_->zero_points[0] + std::llround(std::floor(std::min(steps->low, 0.0))),
        factor_->zero_points[0] + std::llround(std::ceil(std::max(steps->high, 0.0)))};
    factor_->selected = value;
    factor_->shape = site_.value(value).shape;
    factor_->stores.assign(stores_.begin(), stores_.end());
    factor_->is_whole = is_whole_;
    factor_->constant = is_constant_ && is_whole_ ? codes_of(site_, *factor_) : Tensor();
    return std::move(factor_);
  }

 private:
  std::optional<Limits> steps_of(ValueId value) {
    if (!site_.value(value).real || element_count(site_.value(value).shape) == 0)
      return std::nullopt;
    if (!steps_.contains(value)) steps_.emplace(value, steps_after(site_.graph.producer(value)));
    return steps_.at(value);
  }

  std::optional<Limits> steps_after(const Node& node) {
    if (is_any_of<op::Dequantize>(node.op)) return steps_of_codes(node.output);
    std::optional<Limits> steps;
    for (const ValueId input : selected_inputs(site_, node)) {
      const std::optional<Limits> own = steps_of(input);
      if (!own) return std::nullopt;
      const Limits others = steps.value_or(Limits{0, 0});
      steps = {std::min(others.low, own->low), std::max(others.high, own->high)};
    }
    is_whole_ &= !averages(node);
    is_constant_ &= !is_any_of<op::Gather>(node.op);
    if (const std::optional<Limits> limits = steps ? limits_of(site_, node) : std::nullopt) {
      for (double* end : {&steps->low, &steps->high}) {
        *end = limits->hold(*end * factor_->scales[0]) / factor_->scales[0];
        is_whole_ &= *end == std::floor(*end);
      }
    }
    return steps;
  }

  std::optional<Limits> steps_of_codes(ValueId value) {
    const std::optional<Factor> own = factor_of(site_, value);
    if (!own || !own->is_per_tensor() || own->scales[0] < 0 || bit_width(own->type) > 16)
      return std::nullopt;
    if (!factor_) factor_ = own;
    if (own->type != factor_->type || own->scales != factor_->scales ||
        own->zero_points != factor_->zero_points)
      return std::nullopt;
    stores_.insert(own->codes);
    is_constant_ &= bool{own->constant};
    const Range range = own->centered_range();
    return Limits{static_cast<double>(range.low), static_cast<double>(range.high)};
  }

  const Site& site_;
  std::optional<Factor> factor_;
  std::map<ValueId, std::optional<Limits>> steps_;
  std::set<ValueId> stores_;
  bool is_whole_ = true;
  bool is_constant_ = true;
};

}  // namespace

std::optional<Factor> selection_of(const Site& site, ValueId value) {
  return Finder(site).run(value);
}

std::vector<int64_t> read_selection(const Site& site, const Factor& factor,
                                    std::span<const int64_t> elements) {
  Reader reader(site, factor);
  std::vector<int64_t> codes;
  for (const int64_t index : elements) {
    const double steps = index == op::Move::kFill ? 0 : reader.at({factor.selected, index});
    known_if(steps == std::floor(steps), kBetweenCodes);
    codes.push_back(std::llround(steps) + factor.zero_points[0]);
  }
  return codes;
}

// Where windows overlap the lower code wins, which leaves every maximum right if any input does.
void write_selection(const Site& site, const Factor& factor, std::span<const int64_t> elements,
                     std::span<const int64_t> codes, Tensors& tensors) {
  std::vector<size_t> order(elements.size());
  std::iota(order.begin(), order.end(), 0);
  std::ranges::sort(order, {}, [&](size_t i) { return codes[i]; });
  std::set<Element> seen;
  for (const size_t i : order) {
    if (elements[i] == op::Move::kFill) continue;
    for (std::vector<Element> open{{factor.selected, elements[i]}}; !open.empty();) {
      const auto [value, index] = open.back();
      open.pop_back();
      if (!seen.emplace(value, index).second) continue;
      const Node& node = site.graph.producer(value);
      if (!is_any_of<op::Dequantize>(node.op)) {
        std::ranges::copy(taps_of(site, node, index), std::back_inserter(open));
      } else if (!site.value(node.inputs[0]).constant) {
        tensors[node.inputs[0]].set_integer(index, codes[i]);
      }
    }
  }
}

Tensor codes_of(const Site& site, const Factor& factor) {
  if (!factor.is_selection()) return site.tensor(factor.codes);
  std::vector<int64_t> all(element_count(factor.shape));
  std::iota(all.begin(), all.end(), 0);
  return Tensor::of_integers(factor.type, factor.shape, read_selection(site, factor, all));
}

}  // namespace exactq::prover
