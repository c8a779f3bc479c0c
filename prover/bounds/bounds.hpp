#pragma once

#include "prover/derivation.hpp"

// For each operator, the identity that writes its exact result as a sum of integer steps. Each
// checks the conditions under which its identity holds, and throws Unproved otherwise.
namespace exactq::prover {

Sum derive(const op::Dequantize& dequantize, const Site& site);
Sum derive(const op::Unary& unary, const Site& site);
Sum derive(const op::Clip& clip, const Site& site);
Sum derive(const op::Binary& binary, const Site& site);
Sum derive(const op::Sum& sum, const Site& site);
Sum derive(const op::Where& where, const Site& site);
Sum derive(const op::Reshape& reshape, const Site& site);
Sum derive(const op::Move& move, const Site& site);
Sum derive(const op::Gather& gather, const Site& site);
Sum derive(const op::Concat& concat, const Site& site);
Sum derive(const op::Resample& resample, const Site& site);
Sum derive(const op::Conv& conv, const Site& site);
Sum derive(const op::MatMul& matmul, const Site& site);
Sum derive(const op::Gemm& gemm, const Site& site);
Sum derive(const op::Pool& pool, const Site& site);
Sum derive(const op::Reduce& reduce, const Site& site);
Sum derive(const op::TopK& top, const Site& site);

Sum derive(const auto&, const Site& site) {
  throw Unproved{site.node.label + " is no sum of integers"};
}

// Identities that several operators use.

Sum product(const Site& site, const Sum& a, const Sum& b);

// 1 where the sum is above zero, else 0.
Sum above_zero(const Site& site, const Sum& sum);

// max(sum, 0).
Sum rectified(const Site& site, const Sum& sum);

Sum reshaped(const Site& site, const Sum& sum, const Shape& from, const Shape& to);

// The terms' slots must have the shape `from`. The fill is zero.
Sum moved(const Site& site, const Sum& sum, const op::Move& move, const Shape& from,
          const Shape& to);

// Whether a Clip's bound is the infinity that leaves its side open.
bool is_unbounded(const Derivation& derivation, const Node& clip, size_t input);

// Whether the node's output consists of input elements that it picks by their order alone.
bool picks_by_order(const Graph& graph, const Node& node);

}  // namespace exactq::prover
