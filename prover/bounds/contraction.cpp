#include <cmath>

#include "prover/bounds/bounds.hpp"

// Conv, MatMul and Gemm are bilinear, so scales that do not vary within a sum can leave it.
namespace exactq::prover {
namespace {

// Takes the scale of an operand's term to the output's axes.
using ScaleRule = std::function<Exacts(const Exacts&)>;

Sum bilinear(const Site& site, const Operator& op, const Sum& a, const ScaleRule& a_rule,
             const Sum& b, const ScaleRule& b_rule) {
  require(is_all(a.constant, 0) && is_all(b.constant, 0), "an operand of a product has an offset");
  Sum result;
  for (const auto& [x, x_scale] : a.terms) {
    for (const auto& [w, w_scale] : b.terms) {
      result.add(site.derivation.integer(op, {x, w}, site.shape()),
                 a_rule(x_scale) * b_rule(w_scale));
    }
  }
  return result;
}

Sum matrix_product(const Site& site, const Sum& a, const Shape& a_shape, const Sum& b,
                   const Shape& b_shape) {
  const auto summed_from_end = [](const Shape& shape, int back) -> ScaleRule {
    return [rank = shape.size(), back](const Exacts& scale) {
      return constant_along(scale, {static_cast<int>(rank) - back}, rank);
    };
  };
  const Sum left = site.operand(a, a_shape);
  return bilinear(site, op::MatMul{}, left, summed_from_end(a_shape, 1), site.operand(b, b_shape),
                  summed_from_end(b_shape, 2));
}

// Gemm's operand as MatMul takes it.
Sum upright(const Site& site, size_t input, bool transposed, Shape& shape) {
  const Shape& from = site.input_shape(input);
  shape = from;
  if (!transposed) return site.sum(input);
  std::swap(shape[0], shape[1]);
  op::Move move{{std::vector<int64_t>(shape[0]), std::vector<int64_t>(shape[1])}};
  for (int64_t i = 0; i < shape[0]; ++i) move.offsets[0][i] = i;
  for (int64_t i = 0; i < shape[1]; ++i) move.offsets[1][i] = i * shape[0];
  return moved(site, site.operand(site.sum(input), from), move, from, shape);
}

}  // namespace

Sum derive(const op::Conv& conv, const Site& site) {
  const Shape& input = site.input_shape(0);
  const Shape& weights = site.input_shape(1);
  const size_t rank = input.size();
  const int64_t outputs = site.shape()[1];
  Shape channels(rank, 1);
  channels[1] = outputs;

  const ScaleRule input_rule = [&](const Exacts& scale) {
    // An output channel reads its own group, which has a single scale if it has a single channel.
    Exacts kept = constant_along(scale, axis_range(conv.groups == input[1] ? 2 : 1, rank), rank);
    if (kept.is_scalar() || kept.shape[1] == 1) return kept;
    Shape shape = channels;
    shape[0] = kept.shape[0];
    return chosen(kept.values, shape, [&](int64_t i) {
      return i / outputs * conv.groups + i % outputs * conv.groups / outputs;
    });
  };
  const ScaleRule weight_rule = [&](const Exacts& scale) {
    std::vector<int> summed = axis_range(2, rank);
    summed.push_back(conv.transposed ? 0 : 1);
    const Exacts kept = constant_along(scale, summed, rank);
    return chosen(kept.values, channels,
                  [&](int64_t channel) { return channel % std::ssize(kept.values); });
  };

  Sum bias;
  if (site.input_count() > 2) {
    bias = reshaped(site, site.sum(2), {outputs}, Shape(channels.begin() + 1, channels.end()));
  }
  const Sum x = site.operand(site.sum(0), input);
  return bilinear(site, conv, x, input_rule, site.operand(site.sum(1), weights), weight_rule) +
         bias;
}

Sum derive(const op::MatMul&, const Site& site) {
  return matrix_product(site, site.sum(0), site.input_shape(0), site.sum(1), site.input_shape(1));
}

Sum derive(const op::Gemm& gemm, const Site& site) {
  require(std::isfinite(gemm.alpha) && std::isfinite(gemm.beta), "an attribute is not finite");
  Shape a_shape;
  Shape b_shape;
  const Sum a = upright(site, 0, gemm.transpose_a, a_shape);
  const Sum b = upright(site, 1, gemm.transpose_b, b_shape);
  Sum result = matrix_product(site, a, a_shape, b, b_shape) * Exacts(gemm.alpha);
  return site.input_count() > 2 ? result + site.sum(2) * Exacts(gemm.beta) : result;
}

}  // namespace exactq::prover
