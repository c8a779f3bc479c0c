#include "prover/codes.hpp"

#include <algorithm>
#include <cmath>

#include "prover/bounds/bounds.hpp"
#include "prover/movement.hpp"
#include "prover/ratio.hpp"
#include "prover/table.hpp"

namespace exactq::prover {
namespace {

constexpr int kMostVisits = 1 << 14;

enum Side : uint8_t { Below, Above };

// code(max(x, limit)) is max(code(x), code(limit)) on a rising grid, and the minimum on a falling
// one.
Grid limited(const Grid& grid, const Exacts& limit, Side side) {
  const auto narrow = [&](GridPoint point, const Rational& value) {
    const int64_t code = point.code(value);
    if ((side == Below) == (point.factor > 0)) {
      point.clamp.low = code;
    } else {
      point.clamp.high = code;
    }
    return point;
  };
  return map_arrays<GridPoint>(narrow, grid, limit);
}

Distance wider(Distance a, const Distance& b) {
  a.bound = std::max(a.bound, b.bound);
  a.suspects.insert(a.suspects.end(), b.suspects.begin(), b.suspects.end());
  return a;
}

class CodeComparison {
 public:
  CodeComparison(Derivation& derivation, int64_t allowed)
      : derivation_(derivation), allowed_(allowed) {}

  Distance compare(Slot slot, ValueId value, const Grid& grid) {
    require(++visits_ < kMostVisits, "the region has too many paths");
    const plan::Step& step = derivation_.step(slot);
    require(step.domain == plan::Domain::Integer && step.shape == derivation_.shape(value),
            "a step has not the shape of the tensor that it stands for");
    if (!derivation_.graph.values[value].real) return by_sum(slot, value, grid);
    const Node& node = derivation_.graph.producer(value);
    if (std::holds_alternative<plan::Table>(step.action)) {
      return compare_table(derivation_, slot, value, grid, allowed_);
    }
    if (std::holds_alternative<plan::Staircase>(step.action)) {
      return compare_staircase(derivation_, slot, value, grid);
    }
    if (std::holds_alternative<plan::Ratio>(step.action) &&
        node.op == Operator(op::Binary{op::Binary::Div})) {
      check_ratio(derivation_, slot, node, grid);
      return {};
    }
    if (auto distance = under_clamp(slot, node, grid)) return std::move(*distance);
    if (auto distance = by_slopes(slot, node, grid)) return std::move(*distance);
    if (auto distance = by_selection(slot, node, grid)) return std::move(*distance);
    return by_sum(slot, value, grid);
  }

 private:
  Distance by_sum(Slot slot, ValueId value, const Grid& grid) {
    const plan::Step& step = derivation_.step(slot);
    const Sum& sum = derivation_.sum(value);
    if (std::holds_alternative<plan::Requantize>(step.action)) {
      return compare_rounding(derivation_, slot, derivation_.in_terms_of(sum, step.operands), grid,
                              allowed_);
    }
    // The plan does not round, so the scaled value must be an integer within the clamp.
    const Exacts factor =
        map_arrays<Rational>([](const GridPoint& point) { return point.factor; }, grid);
    const Exacts zero =
        map_arrays<Rational>([](const GridPoint& point) { return point.zero_point; }, grid);
    require(derivation_.same(sum * factor + Sum::fixed(zero), Sum::of(slot)),
            "the plan does not round where it must");
    require(
        std::ranges::all_of(
            grid.values, [&](const GridPoint& point) { return point.clamp.contains(step.range); }),
        "the plan does not saturate where it must");
    return {};
  }

  std::optional<Distance> under_clamp(Slot slot, const Node& node, const Grid& grid) {
    if (node.op == Operator(op::Unary{op::Unary::Relu})) {
      return compare(slot, node.inputs[0], limited(grid, {}, Below));
    }
    if (std::holds_alternative<op::Clip>(node.op)) {
      Grid inner = grid;
      for (const size_t input : {2, 1}) {
        if (is_unbounded(derivation_, node, input)) continue;
        const std::optional<Exacts> limit = derivation_.fixed_value(node.inputs[input]);
        if (!limit) return std::nullopt;
        inner = limited(inner, *limit, input == 1 ? Below : Above);
      }
      return compare(slot, node.inputs[0], inner);
    }
    const bool is_max = node.op == Operator(op::Binary{op::Binary::Max});
    if (!is_max && node.op != Operator(op::Binary{op::Binary::Min})) return std::nullopt;
    for (const size_t input : {1, 0}) {
      const ValueId other = node.inputs[1 - input];
      if (derivation_.shape(other) != derivation_.shape(node.output)) continue;
      if (const std::optional<Exacts> limit = derivation_.fixed_value(node.inputs[input])) {
        try {
          return compare(slot, other, limited(grid, *limit, is_max ? Below : Above));
        } catch (const Unproved&) {
          return std::nullopt;  // The plan may take the bound as a tensor.
        }
      }
    }
    return std::nullopt;
  }

  std::optional<Exacts> negative_slope(const Node& node) {
    if (node.op == Operator(op::Binary{op::Binary::PRelu}))
      return derivation_.fixed_value(node.inputs[1]);
    const auto* unary = std::get_if<op::Unary>(&node.op);
    if (unary != nullptr && unary->kind == op::Unary::Abs) return Exacts(-1);
    if (unary == nullptr || unary->kind != op::Unary::LeakyRelu || !std::isfinite(unary->alpha))
      return std::nullopt;
    return Exacts(unary->alpha);
  }

  // Of max(x, 0) and slope * min(x, 0) one is zero, so the code of their sum is the sum of their
  // codes.
  std::optional<Distance> by_slopes(Slot slot, const Node& node, const Grid& grid) {
    const auto rounds = [&](Slot each) {
      return std::holds_alternative<plan::Requantize>(derivation_.step(each).action);
    };
    const std::vector<Slot>& parts = derivation_.step(slot).operands;
    if (!rounds(slot) || parts.size() != 2 || !std::ranges::all_of(parts, rounds))
      return std::nullopt;
    const std::optional<Exacts> slope = negative_slope(node);
    if (!slope) return std::nullopt;

    const auto sloped = [&](const Exacts& factors) {
      const auto open_at_zero = [](const GridPoint& point, const Rational& factor) {
        return GridPoint{point.factor * factor,
                         point.zero_point,
                         {std::min(point.clamp.low, point.zero_point),
                          std::max(point.clamp.high, point.zero_point)}};
      };
      return map_arrays<GridPoint>(open_at_zero, grid, factors);
    };
    const Distance rising = by_sum(parts[0], node.inputs[0], limited(sloped(Exacts(1)), {}, Below));
    const Distance falling = by_sum(parts[1], node.inputs[0], limited(sloped(*slope), {}, Above));
    const op::Affine total{
        {Exacts(1), Exacts(1)},
        map_arrays<Rational>([](const GridPoint& point) { return -2 * point.zero_point; }, grid)};
    const Grid unscaled = map_arrays<GridPoint>(
        [](const GridPoint& point) { return GridPoint{1, point.zero_point, point.clamp}; }, grid);
    const Distance joined = compare_rounding(derivation_, slot, total, unscaled, 0);
    Distance distance = wider(wider(rising, falling), joined);
    distance.bound = rising.bound + falling.bound + joined.bound;
    return distance;
  }

  bool applies(Slot slot, const Node& node) const {
    const auto* apply = std::get_if<plan::Apply>(&derivation_.step(slot).action);
    return apply != nullptr && apply->op == node.op;
  }

  // The code of a scalar that may be infinite.
  std::optional<int64_t> fixed_code(ValueId value, const GridPoint& point) {
    const Tensor* tensor = derivation_.known(value);
    if (tensor != nullptr && std::isinf(tensor->real_at(0))) {
      return (tensor->real_at(0) < 0) == (point.factor < 0) ? point.clamp.high : point.clamp.low;
    }
    const std::optional<Exacts> fixed = derivation_.fixed_value(value);
    return fixed ? std::optional(point.code(fixed->values[0])) : std::nullopt;
  }

  std::optional<int64_t> scalar_constant(Slot slot) const {
    const auto* constant = std::get_if<plan::Constant>(&derivation_.step(slot).action);
    if (constant == nullptr || !constant->value.shape().empty()) return std::nullopt;
    return constant->value.integer_at(0);
  }

  Distance selected_operands(const std::vector<Slot>& operands, const Node& node,
                             const GridPoint& point) {
    if (const auto* move = std::get_if<op::Move>(&node.op);
        move != nullptr && node.inputs.size() == 1) {
      const std::optional<int64_t> fill = operands.size() == 2 ? scalar_constant(operands[1]) : 0;
      require(!has_fill(*move) || fill == point.code(0), "the padding is not the code of zero");
    } else {
      require(operands.size() == node.inputs.size(), "a step lacks an operand");
    }
    Distance distance;
    for (size_t i = 0; i < node.inputs.size(); ++i) {
      const ValueId input = node.inputs[i];
      const bool chooses = (std::holds_alternative<op::Where>(node.op) && i == 0) ||
                           (std::holds_alternative<op::Gather>(node.op) && i == 1);
      if (chooses) {
        require(operands[i] == derivation_.read(input), "the plan chooses by another tensor");
      } else if (const std::optional<int64_t> code = scalar_constant(operands[i])) {
        require(derivation_.shape(input).empty() && code == fixed_code(input, point),
                "a constant has the wrong code");
      } else {
        distance = wider(std::move(distance), compare(operands[i], input, Grid(point)));
      }
    }
    return distance;
  }

  // An operator that only picks elements cannot widen the distance between them.
  std::optional<Distance> by_selection(Slot slot, const Node& node, const Grid& grid) {
    if (!grid.is_scalar() || !applies(slot, node)) return std::nullopt;
    const bool moves =
        std::holds_alternative<op::Reshape>(node.op) || std::holds_alternative<op::Move>(node.op) ||
        std::holds_alternative<op::Concat>(node.op) ||
        std::holds_alternative<op::Gather>(node.op) || std::holds_alternative<op::Where>(node.op);
    if (!moves && !(grid.values[0].factor > 0 && picks_by_order(derivation_.graph, node)))
      return std::nullopt;
    try {
      return selected_operands(derivation_.step(slot).operands, node, grid.values[0]);
    } catch (const Unproved&) {
      return std::nullopt;  // The step may also stand for the node's own sum.
    }
  }

  Derivation& derivation_;
  const int64_t allowed_;
  int visits_ = 0;
};

}  // namespace

Distance compare_codes(Derivation& derivation, Slot slot, ValueId value, const Grid& grid,
                       int64_t allowed) {
  return CodeComparison(derivation, allowed).compare(slot, value, grid);
}

}  // namespace exactq::prover
