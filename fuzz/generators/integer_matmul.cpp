#include "fuzz/generators/families.hpp"
#include "fuzz/generators/matrices.hpp"

namespace exactq::fuzz {
namespace {

Flow integer_weights(Draft& draft, const Matrices& matrices, int64_t axis = 1) {
  return new_codes(draft, matrices.right, matrices.weight_extent(),
                   strict_bytes(draft.choose, axis));
}

std::string optional_float_bias(Draft& draft, const Matrices& matrices, Extent product) {
  if (!draft.choose.one_in(2)) return "";
  draft.note_bias("float");
  return new_floats(draft, {matrices.columns}, Extent::around(0, product.radius() / 2)).name;
}

}  // namespace

Flow add_integer_matmul(Draft& draft) {
  Choices& choose = draft.choose;
  const Flow x = take_bytes(draft, {2, 4});
  const Matrices matrices(draft, x.shape);
  const Flow weights = integer_weights(draft, matrices);
  const Extent extent = matrices.product(x, weights);
  const Quantization& a = *x.quantization;
  const Quantization& b = *weights.quantization;
  if (choose.one_in(3)) {
    const std::string sums =
        draft.node("MatMulInteger", {x.name, weights.name, a.zero_point_name, b.zero_point_name});
    return from_int32(draft, {sums, matrices.output, extent}, step_of(x) * step_of(weights));
  }
  if (choose.one_in(3)) {
    return {draft.node("com.microsoft.MatMulIntegerToFloat",
                       {x.name, weights.name, a.scale_name, b.scale_name, a.zero_point_name,
                        b.zero_point_name, optional_float_bias(draft, matrices, extent)}),
            matrices.output, extent};
  }
  Flow y = planned_codes(draft, matrices.output, extent, *strict_bytes(choose).type);
  y.name = draft.node("QLinearMatMul", with_parameters({x, weights, y}));
  return y;
}

Flow add_qgemm(Draft& draft) {
  Choices& choose = draft.choose;
  const Flow x = take_bytes(draft, {2, 2});
  const int64_t transpose_a = choose.one_in(4) ? 1 : 0;
  const int64_t transpose_b = choose.below(2);
  Matrices matrices(draft, {x.shape[transpose_a], x.shape[1 - transpose_a]});
  if (transpose_b == 1) std::ranges::reverse(matrices.right);
  const Flow weights = integer_weights(draft, matrices, 1 - transpose_b);
  const Product product{x, weights, 1 - transpose_b, matrices.product(x, weights)};
  const float alpha = choose.pick({1.0F, 1.0F, 0.5F, -0.3F});
  const Attributes attributes{{"alpha", alpha}, {"transA", transpose_a}, {"transB", transpose_b}};

  Names inputs = with_parameters({x, weights});
  inputs.push_back(choose.one_in(4) ? "" : new_integer_bias(draft, product, matrices.columns));
  Flow y{"", matrices.output, scaled(product.extent, alpha)};
  if (!choose.one_in(3)) {
    y = planned_codes(draft, y.shape, y.extent, x.quantization->type);
    inputs.insert(inputs.end(), {y.quantization->scale_name, y.quantization->zero_point_name});
  }
  y.name = draft.node("com.microsoft.QGemm", std::move(inputs), attributes);
  return y;
}

Flow add_dynamic_matmul(Draft& draft) {
  const Flow x = take(draft, {2, 4});
  const Matrices matrices(draft, x.shape);
  const Flow weights = integer_weights(draft, matrices);
  const Quantization& b = *weights.quantization;
  const Extent extent = matrices.product(x, weights);
  if (draft.choose.one_in(2)) {
    return {draft.node("com.microsoft.DynamicQuantizeMatMul",
                       {x.name, weights.name, b.scale_name, b.zero_point_name,
                        optional_float_bias(draft, matrices, extent)}),
            matrices.output, extent};
  }
  // As ONNX Runtime's quantize_dynamic writes it.
  const Names a = draft.builder.node_with_outputs(3, "DynamicQuantizeLinear", {x.name});
  const std::string sums =
      draft.node("MatMulInteger", {a[0], weights.name, a[2], b.zero_point_name});
  return {draft.node("Mul", {draft.cast(sums, DataType::Float32),
                             draft.node("Mul", {a[1], b.scale_name})}),
          matrices.output, extent};
}

Flow add_matmul_nbits(Draft& draft) {
  constexpr int64_t kBlockSize = 16;
  Choices& choose = draft.choose;
  const Flow x = take(draft, {2, 3});
  const Matrices matrices(draft, x.shape);
  const int64_t bits = choose.pick({4, 4, 8, 2});
  const int64_t columns = matrices.columns;
  const int64_t blocks = (matrices.depth + kBlockSize - 1) / kBlockSize;
  const auto bytes = [&](const Shape& shape) {
    return draft.builder.constant(random_codes(choose, DataType::UInt8, shape), "packed");
  };
  const auto levels = static_cast<double>(1 << bits);
  const double step = 2 * matrices.weight_extent().radius() / levels;
  Names inputs{x.name, bytes({columns, blocks, kBlockSize * bits / 8}),
               new_floats(draft, {columns, blocks}, {step / 2, step}).name, "", ""};
  if (choose.one_in(2)) {
    inputs[3] = choose.one_in(3) ? new_floats(draft, {columns, blocks}, {0, levels}).name
                                 : bytes({columns, (blocks * bits + 7) / 8});
  }
  const Extent extent = matrices.product(x, {.extent = matrices.weight_extent()});
  inputs.push_back(optional_float_bias(draft, matrices, extent));
  return {draft.node(
              "com.microsoft.MatMulNBits", std::move(inputs),
              {{"K", matrices.depth}, {"N", columns}, {"bits", bits}, {"block_size", kBlockSize}}),
          matrices.output, extent};
}

}  // namespace exactq::fuzz
