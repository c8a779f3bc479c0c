#pragma once

#include <optional>

#include "rewriter/lowering/lowering.hpp"

// A rule gives the affine type of its node's output from those of the inputs, and adds the integer
// steps that it needs. Where it gives none, a table or an enclosure takes over.
namespace exactq::rewriter {

MaybeForm rule(const op::Dequantize& dequantize, const Site& site);
MaybeForm rule(const op::Unary& unary, const Site& site);
MaybeForm rule(const op::Clip& clip, const Site& site);
MaybeForm rule(const op::Binary& binary, const Site& site);
MaybeForm rule(const op::Sum& sum, const Site& site);
MaybeForm rule(const op::Where& where, const Site& site);
MaybeForm rule(const op::Reshape& reshape, const Site& site);
MaybeForm rule(const op::Move& move, const Site& site);
MaybeForm rule(const op::Gather& gather, const Site& site);
MaybeForm rule(const op::Concat& concat, const Site& site);
MaybeForm rule(const op::Resample& resample, const Site& site);
MaybeForm rule(const op::Conv& conv, const Site& site);
MaybeForm rule(const op::MatMul& matmul, const Site& site);
MaybeForm rule(const op::Gemm& gemm, const Site& site);
MaybeForm rule(const op::Pool& pool, const Site& site);
MaybeForm rule(const op::Reduce& reduce, const Site& site);
MaybeForm rule(const op::TopK& top, const Site& site);

// These round, are irrational, or come from no model.
template <class Op, class... Ops>
concept OneOf = (std::same_as<Op, Ops> || ...);
MaybeForm rule(const OneOf<op::Quantize, op::DynamicParameter, op::Round, op::Cast, op::Affine,
                           op::Softmax, op::Normalize, op::BatchNormalize> auto&,
               const Site&) {
  return std::nullopt;
}

// What the rules know of their operators, for the ways of lowering that start from the output.

// min(max(value, low), high), with known bounds.
struct Clamp {
  ValueId value;
  std::optional<Field> low;
  std::optional<Field> high;
};
std::optional<Clamp> as_clamp(Lowering& lowering, const Node& node);

// The known `slope`, if the node is max(x, 0) + slope * min(x, 0) of its first input.
std::optional<Field> negative_slope(Lowering& lowering, const Node& node);

bool fills(const op::Move& move);

// Whether every window of a pool holds an element of its input.
bool has_full_windows(const op::Pool& pool, const Shape& input, const Shape& output);

// Whether each output is one of the input's elements, chosen by their order alone.
bool picks_by_order(const Graph& graph, const Node& node);

}  // namespace exactq::rewriter
