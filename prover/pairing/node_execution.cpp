#include "prover/pairing/execution.hpp"

#include <algorithm>
#include <cmath>

#include "prover/pairing/elementwise.hpp"
#include "prover/pairing/executor.hpp"
#include "prover/pairing/mixing.hpp"
#include "prover/pairing/quotients.hpp"
#include "prover/pairing/signed_zero.hpp"
#include "prover/pairing/sliced_maximum.hpp"

namespace exactq::prover::pairing {
namespace {

// A quotient beyond this saturates any code, whatever the zero point.
constexpr int64_t kSaturatingQuotient = int64_t{1} << 33;

bool commutes(const Operator& op) {
  const auto* binary = std::get_if<op::Binary>(&op);
  using enum op::Binary::Kind;
  return binary != nullptr &&
         (binary->kind == Add || binary->kind == Mul || binary->kind == Min || binary->kind == Max);
}

Slot oldest_atom(const Term& x) { return x.sum.terms.empty() ? kNone : x.sum.terms[0].first; }

class NodeExecutor : Executor {
 public:
  NodeExecutor(Algebra& algebra, const Graph& graph, const Node& node,
               const SymbolSource& symbol_of)
      : Executor(algebra),
        graph_(graph),
        node_(node),
        symbol_of_(symbol_of),
        output_(graph.values[node.output]) {}

  MaybeSymbol as_pool() {
    const std::optional<SlicedMaximum> sliced = as_sliced_maximum(graph_, node_);
    if (!sliced || !is_integer(output_.type)) return std::nullopt;
    const Symbol x = symbol_of_(sliced->source);
    const std::optional<Bounds> range = algebra_.bounds(x.term.sum);
    if (!range) return std::nullopt;
    if (sliced->fill != kNone) {
      const std::optional<Bounds> fill = algebra_.bounds(symbol_of_(sliced->fill).term.sum);
      if (!fill || fill->most() > range->least()) return std::nullopt;
    }
    return mixed(algebra_, op::Pool{op::Pool::Max, sliced->window}, {x}, output_.shape);
  }

  Symbol run(const Symbols& in) {
    if (element_count(output_.shape) == 0) return Symbol::of({{}, output_.shape});
    if (const MaybeSymbol result = movement(node_.op, in, output_.shape)) return *result;
    const MaybeSymbol result = std::visit([&](const auto& op) { return take(op, in); }, node_.op);
    if (result) return *result;
    const std::optional<DataType> type = output_.real ? std::nullopt : std::optional(output_.type);
    const bool has_range =
        is_integer(output_.type) && !output_.real && output_.type != DataType::UInt64;
    const auto bounds =
        has_range ? std::optional(Bounds::of(range_of(output_.type))) : std::nullopt;
    const bool by_element = is_elementwise(node_.op) ||
                            std::holds_alternative<op::Round>(node_.op) ||
                            std::holds_alternative<op::Cast>(node_.op);
    return opaque(node_.op, in, type, bounds, by_element);
  }

 private:
  const Value& input(size_t i) const { return graph_.values[node_.inputs[i]]; }

  Symbol opaque(const Operator& op, const Symbols& in, std::optional<DataType> type,
                const std::optional<Bounds>& bounds, bool by_element) {
    atom::Opaque action{op, {}, type};
    if (hangs_on_sign_of_zero(algebra_, graph_, node_, symbol_of_))
      action.unlike_any = algebra_.size();
    for (size_t i = 0; i < in.size(); ++i) {
      action.operands.push_back(input(i).real             ? atom::Opaque::Real
                                : is_float(input(i).type) ? atom::Opaque::Float
                                                          : atom::Opaque::Integer);
    }
    Aligned layout{Symbol::of({{}, output_.shape})};
    if (by_element) layout = aligned(algebra_, in, output_.shape);
    const Shape& shape = layout.frame.term.shape;
    std::vector<Term> operands;
    for (size_t i = 0; i < in.size(); ++i)
      operands.push_back(by_element ? Term{layout.sums[i], shape} : materialized(algebra_, in[i]));
    if (commutes(op) && oldest_atom(operands[0]) < oldest_atom(operands[1])) {
      std::swap(operands[0], operands[1]);
      std::swap(action.operands[0], action.operands[1]);
    }
    return layout.frame.with(
        algebra_.add({std::move(action), std::move(operands), shape, bounds, bounds.has_value()}));
  }

  MaybeSymbol stored(const MaybeSymbol& x) {
    if (!x || output_.real) return x;
    if (!has_bounds(x->term.sum)) return std::nullopt;
    const MaybeSum sum = Elementwise(algebra_, x->term.shape).stored(x->term.sum, output_.type);
    return sum ? MaybeSymbol(x->with(with_roundings_recognized(algebra_, *sum))) : std::nullopt;
  }

  // The data, and the scale and zero point in shapes that broadcast to it.
  Symbols with_broadcast_parameters(Symbols in, op::Granularity granularity) {
    if (granularity.axis == op::Granularity::kPerTensor) return in;
    Shape shape(output_.shape.size() - granularity.axis, 1);
    shape[0] = element_count(in[1].shape);
    for (const size_t i : {1, 2}) in[i] = moved(algebra_, in[i], {}, shape);
    return in;
  }

  MaybeSymbol take(const op::Dequantize& op, const Symbols& given) {
    if (op.granularity.block_size != 0) return std::nullopt;
    const Symbols in = with_broadcast_parameters(given, op.granularity);
    const MaybeSymbol centered = exact(op::Binary{op::Binary::Sub}, {in[0], in[2]}, output_.shape);
    if (!centered) return std::nullopt;
    const MaybeSymbol value = exact(op::Binary{op::Binary::Mul}, {*centered, in[1]}, output_.shape);
    return value ? value : opaque(op::Binary{op::Binary::Mul}, {*centered, in[1]}, {}, {}, true);
  }

  MaybeSymbol take(const op::Quantize& op, const Symbols& given) {
    if (op.granularity.block_size != 0 || is_float(output_.type)) return std::nullopt;
    const Symbols in = with_broadcast_parameters(given, op.granularity);
    const auto [frame, sums] =
        aligned(algebra_, {rounded_quotient(op, in[0], in[1]), in[2]}, output_.shape);
    const Bounds codes = Bounds::of(range_of(output_.type));
    return frame.with(
        Elementwise(algebra_, frame.term.shape).clamped(sums[0] + sums[1], codes.low, codes.high));
  }

  Symbol rounded_quotient(const op::Quantize& op, const Symbol& x, const Symbol& scale) {
    if (const MaybeSymbol quotient =
            exact(op::Binary{op::Binary::Div}, {x, scale}, output_.shape)) {
      Elementwise each(algebra_, quotient->term.shape);
      const MaybeSum sum =
          input(0).real ? quotient->term.sum : each.stored(quotient->term.sum, op.precision);
      if (sum) return quotient->with(each.rounded(*sum, atom::Rounded::TiesToEven));
    }
    const op::Quantize plain{.precision = input(0).real ? DataType::Float32 : op.precision};
    return opaque(plain, {x, scale}, DataType::Int64,
                  Bounds::of({-kSaturatingQuotient, kSaturatingQuotient}), true);
  }

  MaybeSymbol take(const op::Round&, const Symbols& in) {
    const bool truncates = is_integer(output_.type) && !algebra_.is_whole(in[0].term.sum);
    return truncates ? std::nullopt : stored(in[0]);
  }

  MaybeSymbol take(const op::Cast&, const Symbols& in) {
    // Storing would truncate a fraction that should be true.
    const bool truncates = output_.type == DataType::Bool && !algebra_.is_whole(in[0].term.sum);
    return truncates ? std::nullopt : stored(in[0]);
  }

  MaybeSymbol take(const op::Clip& op, Symbols in) {
    const std::optional<Bounds> range = algebra_.bounds(in[0].term.sum);
    if (!range) return std::nullopt;
    const auto is_constant = [&](size_t i, double value) {
      return input(i).constant && input(i).constant.real_at(0) == value;
    };
    if (is_constant(1, -INFINITY)) in[1] = Symbol::of(Exacts(range->least()));
    if (is_constant(2, INFINITY) || (output_.type == DataType::UInt64 && is_constant(2, 0x1p64)))
      return stored(exact(op::Binary{op::Binary::Max}, {in[0], in[1]}, output_.shape));
    return stored(exact(op, in, output_.shape));
  }

  MaybeSymbol take(const auto&, const Symbols& in) {
    return stored(exact(node_.op, in, output_.shape));
  }

  const Graph& graph_;
  const Node& node_;
  const SymbolSource& symbol_of_;
  const Value& output_;
};

}  // namespace

Symbol execute_nodes(Algebra& algebra, const Graph& graph, const Region& region,
                     const SymbolSource& input) {
  std::map<ValueId, Symbol> values;
  for (const NodeId id : region.nodes) {
    const Node& node = graph.nodes[id];
    Symbols in;
    for (const ValueId each : node.inputs)
      in.push_back(graph.values[each].real ? values.at(each) : input(each));
    NodeExecutor executor(algebra, graph, node, input);
    const MaybeSymbol pooled = executor.as_pool();
    values[node.output] = pooled ? *pooled : executor.run(in);
  }
  return values.at(region.output);
}

Symbol nudged(Algebra& algebra, const Symbol& x, DataType type, int64_t amount) {
  const Bounds codes = Bounds::of(range_of(type));
  return x.with(Elementwise(algebra, x.term.shape)
                    .clamped(x.term.sum + number(amount), codes.low, codes.high));
}

}  // namespace exactq::prover::pairing
