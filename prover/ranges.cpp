#include "prover/ranges.hpp"

#include <algorithm>

#include "prover/movement.hpp"

namespace exactq::prover {
namespace {

using plan::Domain;

// Wide enough for a product of two ranges.
struct Bounds {
  __int128 low = 0;
  __int128 high = 0;

  Bounds() = default;
  Bounds(__int128 least, __int128 most) : low(least), high(most) {}
  explicit Bounds(Range range) : low(range.low), high(range.high) {}

  bool within(Range range) const { return range.low <= low && high <= range.high; }
  Bounds operator+(Bounds other) const { return {low + other.low, high + other.high}; }
  Bounds operator|(Bounds other) const {
    return {std::min(low, other.low), std::max(high, other.high)};
  }
  Bounds operator*(Bounds other) const {
    const auto [least, most] =
        std::minmax({low * other.low, low * other.high, high * other.low, high * other.high});
    return {least, most};
  }
};

constexpr Range kAllowed{-plan::kIntegerLimit, plan::kIntegerLimit};

Bounds limited(Bounds bounds) {
  require(bounds.within(kAllowed), "an integer can be too large");
  return bounds;
}

Bounds bounds_of(const std::vector<int64_t>& values) {
  if (values.empty()) return {};
  const auto [low, high] = std::ranges::minmax(values);
  return limited({low, high});
}

Bounds bounds_of(const Exacts& whole) {
  const auto [low, high] = std::ranges::minmax_element(whole.values);
  require(is_whole(whole) && *low >= kAllowed.low && *high <= kAllowed.high,
          "an integer step has a coefficient that is no small integer");
  return {low->get_num().get_si(), high->get_num().get_si()};
}

// The values that a step in the Integer domain can take, given its operands' stated ranges.
class Reach {
 public:
  Reach(const Graph& graph, const plan::Plan& plan, const plan::Step& step)
      : graph_(graph), plan_(plan), step_(step) {}

  Bounds operator()(const plan::Read& read) const {
    return Bounds(range_of(graph_.values[read.value].type));
  }
  Bounds operator()(const plan::Constant& constant) const {
    return bounds_of(constant.value.integers());
  }
  Bounds operator()(const plan::Decide&) const { return Bounds(range_of(step_.type)); }
  Bounds operator()(const plan::Apply& apply) const { return std::visit(*this, apply.op); }

  Bounds operator()(const plan::Shift& shift) const {
    require(operand(0).shape == step_.shape && fits(shift.amount.shape, step_.shape), kMisshapen);
    return integers(0) + bounds_of(shift.amount.values);
  }

  Bounds operator()(const plan::Table& table) const {
    require_broadcast();
    return bounds_of(table.entries.integers());
  }

  Bounds operator()(const plan::Staircase& staircase) const {
    require_channels(staircase.channels, 1);
    const Range operands = operand(0).range;
    std::vector<int64_t> codes;
    for (const Stairs& stairs : staircase.channels.values) {
      require(!stairs.empty() && stairs.front().start == operands.low &&
                  stairs.back().start <= operands.high &&
                  std::ranges::is_sorted(stairs, {}, &Stair::start),
              "a staircase does not span its operand");
      for (const Stair& stair : stairs) codes.push_back(stair.value);
    }
    return bounds_of(codes);
  }

  Bounds operator()(const plan::Ratio& ratio) const {
    require_channels(ratio.channels, 3);
    require(fits(ratio.unit.shape, step_.shape), kMisshapen);
    Bounds codes(ratio.channels.values.front().clamp);
    for (const plan::Ratio::Channel& channel : ratio.channels.values)
      codes = codes | Bounds(channel.clamp);
    return codes;
  }

  Bounds operator()(const plan::Requantize& requantize) const {
    require_broadcast();
    const auto& [shape, channels] = requantize.channels;
    require(fits(shape, step_.shape) && !channels.empty() &&
                std::ssize(channels) == element_count(shape),
            kMisshapen);
    Bounds codes(channels.front().clamp);
    for (const plan::Requantize::Channel& channel : channels) {
      require(channel.scales.size() == step_.operands.size() &&
                  channel.estimate.scales.size() == step_.operands.size() &&
                  channel.clamp.low <= channel.clamp.high,
              "a rounding step is malformed");
      codes = codes | Bounds(channel.clamp);
    }
    return codes;
  }

  Bounds operator()(const op::Affine& affine) const {
    require_broadcast();
    require(affine.scales.size() == step_.operands.size() && fits(affine.offset.shape, step_.shape),
            kMisshapen);
    Bounds total = bounds_of(affine.offset);
    for (size_t i = 0; i < affine.scales.size(); ++i) {
      require(fits(affine.scales[i].shape, step_.shape), kMisshapen);
      total = limited(total + limited(bounds_of(affine.scales[i]) * integers(i)));
    }
    return total;
  }

  Bounds operator()(const op::Reshape&) const { return integers(0); }
  Bounds operator()(const op::Gather&) const { return integers(0); }
  Bounds operator()(const op::Concat&) const { return any_operand(0); }
  Bounds operator()(const op::Where&) const { return any_operand(1); }

  Bounds operator()(const op::Move& move) const {
    return step_.operands.size() == 1 && has_fill(move) ? integers(0) | Bounds() : any_operand(0);
  }

  Bounds operator()(const op::Unary& unary) const {
    require(unary.kind == op::Unary::Relu, kNotInteger);
    return {0, std::max<__int128>(integers(0).high, 0)};
  }

  Bounds operator()(const op::Binary& binary) const {
    if (binary.kind == op::Binary::Mul) return integers(0) * integers(1);
    if (binary.kind == op::Binary::Min || binary.kind == op::Binary::Max) return any_operand(0);
    require(binary.kind >= op::Binary::Equal, kNotInteger);
    return {0, 1};
  }

  Bounds operator()(const op::Pool& pool) const {
    if (pool.kind == op::Pool::Max) return integers(0);
    if (pool.kind >= op::Pool::MaxIndex) return {0, element_count(operand(0).shape) - 1};
    require(pool.kind == op::Pool::Sum, kNotInteger);
    Bounds total = integers(0);
    for (const op::WindowAxis& axis : pool.window) total = limited(total * Bounds(0, axis.size));
    return total;
  }

  Bounds operator()(const op::Reduce& reduce) const {
    require(reduce.kind != op::Reduce::Mean, kNotInteger);
    if (reduce.kind != op::Reduce::Sum) return integers(0);
    return integers(0) * Bounds(0, element_count(operand(0).shape) / element_count(step_.shape));
  }

  Bounds operator()(const op::TopK& top) const {
    return top.kind == op::TopK::Values ? integers(0)
                                        : Bounds(0, operand(0).shape.at(top.axis) - 1);
  }

  Bounds operator()(const op::MatMul&) const {
    const Shape& weights = operand(1).shape;
    require(weights.size() >= 2, kMisshapen);
    Shape columns = weights;
    return accumulator(std::exchange(columns[weights.size() - 2], 1), columns);
  }

  Bounds operator()(const op::Conv& conv) const {
    const Shape& weights = operand(1).shape;
    require(step_.operands.size() == 2 && weights.size() >= 3 && step_.shape.size() >= 3,
            kMisshapen);
    Shape filters(weights.size(), 1);
    filters[conv.transposed ? 1 : 0] = weights[conv.transposed ? 1 : 0];
    return accumulator(element_count(weights) / step_.shape[1], filters);
  }

  Bounds operator()(const auto&) const { throw Unproved{kNotInteger}; }

 private:
  static constexpr const char* kNotInteger = "an integer step has no integer result";
  static constexpr const char* kMisshapen = "the shapes in a step do not match";

  const plan::Step& operand(size_t i) const {
    require(i < step_.operands.size(), "a step lacks an operand");
    return plan_.steps[step_.operands[i]];
  }

  Bounds integers(size_t i) const {
    require(operand(i).domain == Domain::Integer, kNotInteger);
    return Bounds(operand(i).range);
  }

  Bounds any_operand(size_t first) const {
    Bounds all = integers(first);
    for (size_t i = first; i < step_.operands.size(); ++i) all = all | integers(i);
    return all;
  }

  void require_broadcast() const {
    for (size_t i = 0; i < step_.operands.size(); ++i) {
      require(operand(i).domain == Domain::Integer && fits(operand(i).shape, step_.shape),
              kMisshapen);
    }
  }

  template <class Channel>
  void require_channels(const Array<Channel>& channels, size_t operand_count) const {
    require_broadcast();
    require(step_.operands.size() == operand_count && fits(channels.shape, step_.shape) &&
                std::ssize(channels.values) == element_count(channels.shape),
            kMisshapen);
  }

  // `filters` is the weights' shape, at size 1 on the axes that one output sums over.
  Bounds accumulator(int64_t depth, const Shape& filters) const {
    const Bounds by_types = limited(integers(0) * integers(1)) * Bounds(0, depth);
    const auto* read = std::get_if<plan::Read>(&operand(1).action);
    if (by_types.within(step_.range) || read == nullptr) return by_types;
    const Tensor& weights = graph_.values[read->value].constant;
    if (!weights) return by_types;

    std::vector<Bounds> sums(element_count(filters));
    const Bounds input = integers(0) | Bounds();
    for (int64_t i = 0; i < weights.size(); ++i) {
      Bounds& sum = sums[broadcast_index(i, filters, weights.shape())];
      sum = sum + input * Bounds(weights.integer_at(i), weights.integer_at(i));
    }
    Bounds by_weights;
    for (const Bounds sum : sums) by_weights = by_weights | sum;
    return {std::max(by_types.low, by_weights.low), std::min(by_types.high, by_weights.high)};
  }

  const Graph& graph_;
  const plan::Plan& plan_;
  const plan::Step& step_;
};

void check_source(const Graph& graph, const Region& region, const plan::Step& step) {
  if (const auto* read = std::get_if<plan::Read>(&step.action)) {
    require(std::ranges::binary_search(region.inputs, read->value),
            "the plan reads no input of the region");
    const Value& value = graph.values[read->value];
    require(step.shape == value.shape && step.type == value.type &&
                step.domain == plan::domain_of(value.type),
            "the plan reads an input in another shape or type");
  } else if (const auto* constant = std::get_if<plan::Constant>(&step.action)) {
    require(step.shape == constant->value.shape() &&
                step.domain == plan::domain_of(constant->value.type()),
            "a constant has another shape or type than its step");
  }
}

}  // namespace

void check_steps(const Graph& graph, const Region& region, const plan::Plan& plan) {
  const Value& output = graph.values[region.output];
  require(!plan.steps.empty() && plan.steps.back().shape == output.shape &&
              plan.steps.back().type == output.type,
          "the plan's result has not the shape and type of the region's");
  for (Slot slot = 0; slot < std::ssize(plan.steps); ++slot) {
    const plan::Step& step = plan.steps[slot];
    for (const Slot operand : step.operands)
      require(0 <= operand && operand < slot, "a step precedes its operand");
    check_source(graph, region, step);
    if (step.domain != Domain::Integer || element_count(step.shape) == 0) continue;
    require(Bounds(step.range).within(kAllowed) &&
                std::visit(Reach(graph, plan, step), step.action).within(step.range),
            "an integer can leave its stated range, and so wrap");
  }
  if (plan.steps.back().domain == Domain::Integer) {
    require(is_integer(output.type) && range_of(output.type).contains(plan.steps.back().range),
            "the result can leave the range of its type");
  }
  for (const plan::Hint& hint : plan.hints) {
    for (const Slot slot : hint.slots) {
      require(
          0 <= slot && slot < std::ssize(plan.steps) && plan.steps[slot].domain == Domain::Integer,
          "a hint names no integer step");
    }
  }
}

}  // namespace exactq::prover
