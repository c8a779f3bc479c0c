#include <cmath>

#include "rewriter/lowering/products.hpp"
#include "rewriter/rules/movement.hpp"
#include "rewriter/rules/rules.hpp"

namespace exactq::rewriter {
namespace {

Form matrix_product(const Site& site, Factor a, Factor b) {
  a.summed_axes = {static_cast<int>(a.shape.size() - 1)};
  b.summed_axes = {static_cast<int>(b.shape.size() - 2)};
  return contract(site, op::MatMul{}, a, b, a.shape.back());
}

Factor gemm_operand(const Site& site, size_t input, bool transposed) {
  const Shape& from = site.input_shape(input);
  if (!transposed) return {*site.form(input), from};
  op::Move transpose{{{}, {}}};
  for (int64_t column = 0; column < from[1]; ++column) transpose.offsets[0].push_back(column);
  for (int64_t row = 0; row < from[0]; ++row) transpose.offsets[1].push_back(row * from[1]);
  const Shape to{from[1], from[0]};
  return {move_form(site, transpose, spelled_out(site, *site.form(input), from), from, to), to};
}

}  // namespace

MaybeForm rule(const op::MatMul&, const Site& site) {
  if (!site.form(0) || !site.form(1)) return std::nullopt;
  return matrix_product(site, {*site.form(0), site.input_shape(0)},
                        {*site.form(1), site.input_shape(1)});
}

MaybeForm rule(const op::Gemm& gemm, const Site& site) {
  const MaybeForm bias = site.input_count() > 2 ? site.folded_form(2) : Form();
  if (!site.form(0) || !site.form(1) || !bias || !std::isfinite(gemm.alpha) ||
      !std::isfinite(gemm.beta)) {
    return std::nullopt;
  }
  Factor a = gemm_operand(site, 0, gemm.transpose_a);
  Factor b = gemm_operand(site, 1, gemm.transpose_b);
  return matrix_product(site, std::move(a), std::move(b)) * Field(gemm.alpha) +
         *bias * Field(gemm.beta);
}

}  // namespace exactq::rewriter
