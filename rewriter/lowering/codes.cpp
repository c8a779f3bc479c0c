#include "rewriter/lowering/codes.hpp"

#include <algorithm>
#include <cmath>

#include "rewriter/lowering/ratio.hpp"
#include "rewriter/lowering/requantize.hpp"
#include "rewriter/lowering/table.hpp"
#include "rewriter/rules/rules.hpp"

namespace exactq::rewriter {
namespace {

using MaybeSlot = std::optional<Slot>;

// Shared values are visited once for each path to them, which could take exponential time.
constexpr int kMostVisits = 2048;

class CodeSearch {
 public:
  explicit CodeSearch(Lowering& lowering) : lowering_(lowering), steps_(lowering.steps) {}

  MaybeSlot codes(ValueId value, const Grid& grid) {
    if (++visits_ > kMostVisits) return std::nullopt;
    if (!lowering_.graph.values[value].real) return from_form(value, grid);
    const Node& node = lowering_.graph.producer(value);
    // Cheapest first. The inputs of a Concat each keep their own scale, and so their narrow codes.
    if (const MaybeSlot slot = through_clamp(node, grid)) return slot;
    if (std::holds_alternative<op::Concat>(node.op) || is_filling_move(node) ||
        picks_between_codes(node)) {
      if (const MaybeSlot slot = through_selection(node, grid)) return slot;
    }
    if (!is_bent(node.op)) {
      if (const MaybeSlot slot = from_form(value, grid)) return slot;
    }
    if (const MaybeSlot slot = tabulate(lowering_, value, grid)) return slot;
    if (const MaybeSlot slot = through_slopes(node, grid)) return slot;
    if (const MaybeSlot slot = through_selection(node, grid)) return slot;
    if (const MaybeSlot slot = from_form(value, grid)) return slot;
    // The engine encloses what is left.
    if (lowering_.goal == Goal::Speed) return std::nullopt;
    if (const MaybeSlot slot = divided(lowering_, node, grid)) return slot;
    return as_staircase(lowering_, value, grid);
  }

 private:
  // Such an operator's form, where it has one, takes more steps than a table.
  static bool is_bent(const Operator& op) {
    if (const auto* unary = std::get_if<op::Unary>(&op)) return unary->kind != op::Unary::Neg;
    if (const auto* binary = std::get_if<op::Binary>(&op)) return binary->kind > op::Binary::Div;
    return std::holds_alternative<op::Where>(op);
  }

  // Two requantizations and a maximum are quicker than a table of two operands.
  bool picks_between_codes(const Node& node) const {
    const Graph& graph = lowering_.graph;
    const auto is_dequantized = [&](ValueId input) {
      return graph.values[input].real &&
             std::holds_alternative<op::Dequantize>(graph.producer(input).op);
    };
    return std::holds_alternative<op::Binary>(node.op) && picks_by_order(graph, node) &&
           std::ranges::all_of(node.inputs, is_dequantized);
  }

  bool is_filling_move(const Node& node) {
    if (!std::holds_alternative<op::Move>(node.op) || node.inputs.size() < 2) return false;
    const std::optional<Field> fill = lowering_.field(node.inputs[1]);
    return !fill || !is_everywhere(*fill, 0);
  }

  MaybeSlot from_form(ValueId value, const Grid& grid) {
    const MaybeForm form = lowering_.folded_form(value);
    if (!form) return std::nullopt;
    try {
      return requantize(steps_, *form, grid, lowering_.shape(value));
    } catch (const Outgrown&) {
      return std::nullopt;
    }
  }

  MaybeSlot through_clamp(const Node& node, const Grid& grid) {
    const std::optional<Clamp> clamp = as_clamp(lowering_, node);
    if (!clamp || lowering_.shape(clamp->value) != lowering_.shape(node.output))
      return std::nullopt;
    const Grid inner = clamp->high ? bounded_above(grid, *clamp->high) : grid;
    return codes(clamp->value, clamp->low ? bounded_below(inner, *clamp->low) : inner);
  }

  // With f(x) = max(x, 0) + slope * min(x, 0), one part is always zero, so each rounds by itself.
  MaybeSlot through_slopes(const Node& node, const Grid& grid) {
    const std::optional<Field> slope = negative_slope(lowering_, node);
    const Shape& shape = lowering_.shape(node.output);
    if (!slope || lowering_.shape(node.inputs[0]) != shape) return std::nullopt;
    const MaybeForm& form = lowering_.form(node.inputs[0]);
    if (!form) return std::nullopt;

    const auto part = [](GridChannel channel, const Rational& factor) {
      channel.factor *= factor;
      channel.clamp = hull(channel.clamp, exactly(channel.zero_point));
      return channel;
    };
    const Grid rising = bounded_below(map_fields<GridChannel>(part, grid, Field(1)), Field());
    const Grid falling = bounded_above(map_fields<GridChannel>(part, grid, *slope), Field());
    const Form sum = Form::of(add_requantize(steps_, *form, rising, shape)) +
                     Form::of(add_requantize(steps_, *form, falling, shape)) +
                     Form::constant(map_arrays<Rational>(
                         [](const GridChannel& to) { return -2 * to.zero_point; }, grid));
    const auto unscaled = [](const GridChannel& to) {
      return GridChannel{1, to.zero_point, to.clamp};
    };
    return add_requantize(steps_, sum, map_arrays<GridChannel>(unscaled, grid), shape);
  }

  // Which inputs an operator picks its outputs from, if it does nothing else on this grid.
  std::vector<bool> selected_inputs(const Node& node, const Grid& grid) {
    const bool rises = grid.values[0].factor > 0;
    std::vector<bool> inputs(node.inputs.size(), true);
    if (std::holds_alternative<op::Reshape>(node.op) || std::holds_alternative<op::Move>(node.op) ||
        std::holds_alternative<op::Concat>(node.op)) {
      return inputs;
    }
    if (std::holds_alternative<op::Where>(node.op)) return {false, true, true};
    if (std::holds_alternative<op::Gather>(node.op)) return {true, false};
    return rises && picks_by_order(lowering_.graph, node) ? inputs : std::vector<bool>();
  }

  MaybeSlot fill_code(ValueId fill, const GridChannel& channel) {
    int64_t code = 0;
    if (const std::optional<Field> value = lowering_.field(fill)) {
      code = channel.code_of(value->values[0]);
    } else if (const Tensor* tensor = lowering_.known(fill);
               tensor != nullptr && std::isinf(tensor->real_at(0))) {
      code =
          (tensor->real_at(0) > 0) == (channel.factor > 0) ? channel.clamp.high : channel.clamp.low;
    } else {
      return std::nullopt;
    }
    return steps_.constant(Tensor::of_integers(DataType::Int32, {}, {code}));
  }

  MaybeSlot through_selection(const Node& node, const Grid& grid) {
    if (!grid.is_scalar()) return std::nullopt;
    const std::vector<bool> selected = selected_inputs(node, grid);
    if (selected.empty()) return std::nullopt;
    const Grid uniform(grid.values[0]);
    std::vector<Slot> operands;
    for (size_t i = 0; i < selected.size(); ++i) {
      const ValueId input = node.inputs[i];
      MaybeSlot slot = selected[i] ? std::nullopt : std::optional(steps_.read(input));
      if (!slot && lowering_.shape(input).empty()) slot = fill_code(input, grid.values[0]);
      if (!slot) slot = codes(input, uniform);
      if (!slot) return std::nullopt;
      operands.push_back(*slot);
    }
    if (const auto* move = std::get_if<op::Move>(&node.op);
        move != nullptr && operands.size() == 1 && fills(*move)) {
      const int64_t zero = grid.values[0].code_of(0);
      operands.push_back(steps_.constant(Tensor::of_integers(DataType::Int32, {}, {zero})));
    }
    return steps_.integer(node.op, operands, lowering_.shape(node.output), grid.values[0].clamp);
  }

  Lowering& lowering_;
  PlanBuilder& steps_;
  int visits_ = 0;
};

}  // namespace

std::optional<Slot> codes_of(Lowering& lowering, ValueId value, const Grid& grid) {
  return CodeSearch(lowering).codes(value, grid);
}

}  // namespace exactq::rewriter
