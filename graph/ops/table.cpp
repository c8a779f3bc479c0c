#include "graph/ops/table.hpp"

#include <algorithm>
#include <span>

#include "graph/ops/readers.hpp"

namespace exactq::ops {
namespace {

struct Entry {
  std::string_view op_type;
  int64_t first_opset;  // The oldest whose schema the reader covers.
  Reader read;
};

// One reader serves a family of operators, told apart by an argument.
template <auto read, auto argument>
void with(NodeReader& node) {
  read(node, argument);
}

constexpr Entry kOnnxOperators[] = {
    {"Abs", 6, with<read_unary, op::Unary::Abs>},
    {"Add", 7, with<read_binary, op::Binary::Add>},
    {"And", 7, with<read_binary, op::Binary::And>},
    {"ArgMax", 1, with<read_arg_extreme, true>},
    {"ArgMin", 1, with<read_arg_extreme, false>},
    {"AveragePool", 1, read_average_pool},
    {"BatchNormalization", 9, read_batch_normalization},
    {"BitShift", 11, read_bit_shift},
    {"Cast", 6, read_cast},
    {"CastLike", 15, read_cast_like},
    {"Ceil", 6, with<read_unary, op::Unary::Ceil>},
    {"Clip", 6, read_clip},
    {"Concat", 4, read_concat},
    {"Constant", 1, read_constant},
    {"ConstantOfShape", 9, read_constant_of_shape},
    {"Conv", 1, with<read_conv, false>},
    {"ConvInteger", 10, read_conv_integer},
    {"ConvTranspose", 1, with<read_conv, true>},
    {"CumSum", 11, read_cumulative_sum},
    {"DepthToSpace", 1, read_depth_to_space},
    {"DequantizeLinear", 10, read_dequantize},
    {"Div", 7, with<read_binary, op::Binary::Div>},
    {"Dropout", 7, read_dropout},
    {"DynamicQuantizeLinear", 11, read_dynamic_quantize},
    {"Equal", 7, with<read_binary, op::Binary::Equal>},
    {"Erf", 9, with<read_unary, op::Unary::Erf>},
    {"Exp", 6, with<read_unary, op::Unary::Exp>},
    {"Expand", 8, read_expand},
    {"Flatten", 1, read_flatten},
    {"Floor", 6, with<read_unary, op::Unary::Floor>},
    {"Gather", 1, read_gather},
    {"GatherElements", 11, read_gather_elements},
    {"Gelu", 20, read_gelu},
    {"Gemm", 7, read_gemm},
    {"GlobalAveragePool", 1, with<read_global_pool, op::Reduce::Mean>},
    {"GlobalMaxPool", 1, with<read_global_pool, op::Reduce::Max>},
    {"Greater", 7, with<read_binary, op::Binary::Greater>},
    {"GreaterOrEqual", 12, with<read_binary, op::Binary::GreaterOrEqual>},
    {"HardSigmoid", 6, with<read_unary, op::Unary::HardSigmoid>},
    {"HardSwish", 14, with<read_unary, op::Unary::HardSwish>},
    {"Identity", 1, read_identity},
    {"InstanceNormalization", 6, read_instance_normalization},
    {"IsNaN", 9, read_is_nan},
    // ONNX Runtime writes this operator into models older than opset 17, with the same meaning.
    {"LayerNormalization", 1, read_layer_normalization},
    {"LeakyRelu", 6, with<read_unary, op::Unary::LeakyRelu>},
    {"Less", 7, with<read_binary, op::Binary::Less>},
    {"LessOrEqual", 12, with<read_binary, op::Binary::LessOrEqual>},
    {"Log", 6, with<read_unary, op::Unary::Log>},
    {"LogSoftmax", 1, with<read_softmax, true>},
    {"MatMul", 1, read_matmul},
    {"MatMulInteger", 10, read_matmul_integer},
    {"Max", 6, with<read_extreme, op::Binary::Max>},
    {"MaxPool", 1, read_max_pool},
    {"Mean", 6, read_mean},
    {"Min", 6, with<read_extreme, op::Binary::Min>},
    {"Mod", 10, read_mod},
    {"Mul", 7, with<read_binary, op::Binary::Mul>},
    {"Neg", 6, with<read_unary, op::Unary::Neg>},
    {"Not", 1, with<read_unary, op::Unary::Not>},
    {"Or", 7, with<read_binary, op::Binary::Or>},
    {"PRelu", 7, with<read_binary, op::Binary::PRelu>},
    {"Pad", 2, read_pad},
    {"Pow", 7, with<read_binary, op::Binary::Pow>},
    {"QLinearConv", 10, read_qlinear_conv},
    {"QLinearMatMul", 10, read_qlinear_matmul},
    {"QuantizeLinear", 10, read_quantize},
    {"Range", 11, read_range},
    {"Reciprocal", 6, with<read_unary, op::Unary::Reciprocal>},
    {"ReduceMax", 1, with<read_reduce, op::Reduce::Max>},
    {"ReduceMean", 1, with<read_reduce, op::Reduce::Mean>},
    {"ReduceMin", 1, with<read_reduce, op::Reduce::Min>},
    {"ReduceSum", 1, with<read_reduce, op::Reduce::Sum>},
    {"Relu", 6, with<read_unary, op::Unary::Relu>},
    {"Reshape", 5, read_reshape},
    {"Resize", 10, read_resize},
    {"Round", 11, with<read_unary, op::Unary::RoundEven>},
    {"Shape", 1, read_shape},
    {"Sigmoid", 6, with<read_unary, op::Unary::Sigmoid>},
    {"Sign", 9, read_sign},
    {"Size", 1, read_size},
    {"Slice", 1, read_slice},
    {"Softmax", 1, with<read_softmax, false>},
    {"SpaceToDepth", 1, read_space_to_depth},
    {"Split", 2, read_split},
    {"Sqrt", 6, with<read_unary, op::Unary::Sqrt>},
    {"Squeeze", 1, read_squeeze},
    {"Sub", 7, with<read_binary, op::Binary::Sub>},
    {"Sum", 6, read_sum},
    {"Tanh", 6, with<read_unary, op::Unary::Tanh>},
    {"Tile", 6, read_tile},
    {"TopK", 10, read_top_k},
    {"Transpose", 1, read_transpose},
    {"Trilu", 14, read_trilu},
    {"Unsqueeze", 1, read_unsqueeze},
    {"Where", 9, read_where},
    {"Xor", 7, with<read_binary, op::Binary::Xor>},
};

constexpr Entry kMicrosoftOperators[] = {
    {"DequantizeLinear", 1, read_dequantize},
    {"DynamicQuantizeMatMul", 1, read_dynamic_quantize_matmul},
    {"Gelu", 1, with<read_unary, op::Unary::Gelu>},
    {"MatMulIntegerToFloat", 1, read_matmul_integer_to_float},
    {"MatMulNBits", 1, read_matmul_nbits},
    {"NhwcMaxPool", 1, read_nhwc_max_pool},
    {"QGemm", 1, read_qgemm},
    {"QLinearAdd", 1, with<read_qlinear_binary, op::Binary::Add>},
    {"QLinearAveragePool", 1, read_qlinear_average_pool},
    {"QLinearConcat", 1, read_qlinear_concat},
    {"QLinearConv", 1, read_qlinear_conv},
    {"QLinearGlobalAveragePool", 1, read_qlinear_global_average_pool},
    {"QLinearLeakyRelu", 1, with<read_qlinear_unary, op::Unary::LeakyRelu>},
    {"QLinearMul", 1, with<read_qlinear_binary, op::Binary::Mul>},
    {"QLinearSigmoid", 1, with<read_qlinear_unary, op::Unary::Sigmoid>},
    {"QLinearSoftmax", 1, read_qlinear_softmax},
    {"QLinearWhere", 1, read_qlinear_where},
    {"QuantizeLinear", 1, read_quantize},
};

constexpr Entry kBlockedOperators[] = {
    {"AveragePool", 1, read_average_pool},
    {"GlobalAveragePool", 1, with<read_global_pool, op::Reduce::Mean>},
    {"GlobalMaxPool", 1, with<read_global_pool, op::Reduce::Max>},
    {"MaxPool", 1, read_max_pool},
    {"ReorderInput", 1, read_reorder_input},
    {"ReorderOutput", 1, read_reorder_output},
};

struct Domain {
  std::string_view name;
  int64_t last_opset;
  std::span<const Entry> entries;
};

// Opset 28 adds only data types to these operators, and a mode to SpaceToDepth.
constexpr Domain kDomains[] = {{"", 28, kOnnxOperators},
                               {"com.microsoft", 1, kMicrosoftOperators},
                               {"com.microsoft.nchwc", 1, kBlockedOperators}};

static_assert(std::ranges::is_sorted(kOnnxOperators, {}, &Entry::op_type));
static_assert(std::ranges::is_sorted(kMicrosoftOperators, {}, &Entry::op_type));
static_assert(std::ranges::is_sorted(kBlockedOperators, {}, &Entry::op_type));

}  // namespace

Reader find_reader(const ModelNode& node, int64_t opset) {
  for (const Domain& domain : kDomains) {
    if (domain.name != node.domain) continue;
    const auto entry = std::ranges::lower_bound(domain.entries, std::string_view(node.op_type), {},
                                                &Entry::op_type);
    if (entry == domain.entries.end() || entry->op_type != node.op_type) break;
    if (opset < entry->first_opset || opset > domain.last_opset) {
      throw Unsupported("{} is supported in opsets {} to {}, not in opset {}", node.op_type,
                        entry->first_opset, domain.last_opset, opset);
    }
    return entry->read;
  }
  throw Unsupported("operator {}{}{} is not supported", node.domain, node.domain.empty() ? "" : ".",
                    node.op_type);
}

}  // namespace exactq::ops

namespace exactq {

std::vector<SupportedOperator> supported_operators() {
  std::vector<SupportedOperator> operators;
  for (const ops::Domain& domain : ops::kDomains) {
    for (const ops::Entry& entry : domain.entries) {
      operators.push_back({domain.name, entry.op_type, entry.first_opset, domain.last_opset});
    }
  }
  return operators;
}

}  // namespace exactq
