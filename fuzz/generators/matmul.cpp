#include "fuzz/generators/families.hpp"
#include "fuzz/generators/matrices.hpp"

namespace exactq::fuzz {
namespace {

// As PyTorch writes a linear layer: DQ, and then Transpose.
Flow transposed_weights(Draft& draft, const Matrices& matrices) {
  const Flow stored =
      new_weights(draft, {matrices.columns, matrices.depth}, matrices.weight_extent(), 0);
  return stored.moved(draft.node("Transpose", {stored.name}), matrices.right);
}

// Two activations, as in attention.
Flow batched_matmul(Draft& draft, const Flow& x) {
  Matrices matrices(draft, x.shape);
  Shape batch = choose_broadcast(draft.choose,
                                 {x.shape.begin(), x.shape.end() - std::min<int64_t>(x.rank(), 2)});
  matrices.right.insert(matrices.right.begin(), batch.begin(), batch.end());
  if (draft.choose.one_in(8)) {
    matrices.right = {matrices.depth};
    matrices.output.pop_back();
  }
  const Flow y = partner(draft, matrices.right, matrices.weight_extent());
  return {draft.node("MatMul", {x.name, y.name}), matrices.output, matrices.product(x, y),
          x.quantization};
}

Flow weights_on_the_left(Draft& draft, const Flow& x) {
  const int64_t axis = x.rank() - 2;
  const int64_t rows = choose_channels(draft, with_size(x.shape, axis, 1), x.shape[axis]);
  const Flow weights = new_weights(draft, {rows, x.shape[axis]}, {-0.5, 0.5}, 0);
  return {draft.node("MatMul", {weights.name, x.name}), with_size(x.shape, axis, rows),
          sum_of_products(x.extent, weights.extent, static_cast<double>(x.shape[axis])),
          x.quantization};
}

float choose_gemm_factor(Choices& choose) {
  return choose.one_in(4) ? choose.pick({0.5F, 2.0F, -1.0F, 0.3F, 1.7F}) : 1;
}

}  // namespace

Flow add_matmul(Draft& draft) {
  Choices& choose = draft.choose;
  const Flow x = take(draft, kWithAxes);
  if (choose.one_in(3)) return batched_matmul(draft, x);
  if (x.rank() >= 2 && choose.one_in(10)) return weights_on_the_left(draft, x);
  const Matrices matrices(draft, x.shape);
  const bool is_transposed = choose.one_in(5);
  const Flow weights = is_transposed
                           ? transposed_weights(draft, matrices)
                           : new_weights(draft, matrices.right, matrices.weight_extent(), 1);
  const Product product{x, weights, is_transposed ? 0 : 1, matrices.product(x, weights)};
  const Flow y{draft.node("MatMul", {x.name, weights.name}), matrices.output, product.extent,
               x.quantization};
  if (!choose.one_in(2)) return y;
  return y.mapped(draft.node("Add", {y.name, new_bias(draft, product, matrices.columns).name}),
                  y.extent);
}

// As in a transformer whose products alone are quantized: no Q follows the sums.
Flow add_residual_stream(Draft& draft) {
  Flow stream = take(draft, kWithAxes);
  const int64_t width = stream.shape.back();
  if (width * width > 4 * draft.habits.most_elements) return stream;
  const auto depth = static_cast<double>(width);
  for (int64_t rest = draft.choose.between(2, 3); rest > 0; --rest) {
    const Flow x = dequantize(draft, quantize(draft, stream));
    const Flow weights =
        new_weights(draft, {width, width}, Extent::around(0, 1 / std::sqrt(depth)), 1);
    const std::string branch = draft.node("MatMul", {x.name, weights.name});
    stream = stream.mapped(draft.node("Add", {stream.name, branch}),
                           sum_of(stream.extent, sum_of_products(x.extent, weights.extent, depth)));
  }
  return stream;
}

Flow add_gemm(Draft& draft) {
  Choices& choose = draft.choose;
  const Flow x = take(draft, {2, 2});
  const bool transpose_a = choose.one_in(6);
  const bool transpose_b = choose.one_in(2);
  Matrices matrices(draft, transpose_a ? Shape{x.shape[1], x.shape[0]} : x.shape);
  if (transpose_b) std::ranges::reverse(matrices.right);
  const int64_t axis = transpose_b ? 0 : 1;
  const Flow weights = new_weights(draft, matrices.right, matrices.weight_extent(), axis);
  const float alpha = choose_gemm_factor(choose);
  const float beta = choose.one_in(32) ? 0 : choose_gemm_factor(choose);
  const Product product{x, weights, axis, scaled(matrices.product(x, weights), alpha)};

  Attributes attributes;
  if (transpose_a) attributes["transA"] = int64_t{1};
  if (transpose_b) attributes["transB"] = int64_t{1};
  if (alpha != 1) attributes["alpha"] = alpha;
  if (beta != 1) attributes["beta"] = beta;
  Names inputs{x.name, weights.name};
  if (choose.one_in(8)) {
    draft.note_bias("a matrix that broadcasts");
    inputs.push_back(
        partner(draft, choose_broadcast(choose, matrices.output), scaled(product.extent, 0.5))
            .name);
  } else if (!draft.has_opset(11) || !choose.one_in(5)) {
    inputs.push_back(new_bias(draft, product, matrices.columns).name);
  }
  return {draft.node("Gemm", std::move(inputs), std::move(attributes)), matrices.output,
          product.extent, x.quantization};
}

}  // namespace exactq::fuzz
