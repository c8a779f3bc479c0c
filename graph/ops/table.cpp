#include "graph/ops/table.hpp"

#include <algorithm>
#include <span>

#include "graph/ops/readers.hpp"

namespace exactq::ops {
namespace {

// The oldest that the reader covers.
struct FirstOpset {
  int64_t number;
  bool has_older = true;

  constexpr FirstOpset(int64_t opset) : number(opset) {}  // NOLINT(google-explicit-constructor)
};

// For an operator that did not exist before.
constexpr FirstOpset since(int64_t opset) {
  FirstOpset first = opset;
  first.has_older = false;
  return first;
}

struct Entry {
  std::string_view op_type;
  FirstOpset first;
  Reader read;
  std::string_view history;  // As schema.hpp describes it.
};

// One reader serves a family of operators, told apart by an argument.
template <auto read, auto argument>
void with(NodeReader& node) {
  read(node, argument);
}

constexpr std::string_view kFloatFunction = "T:floats @13 T:bfloat16";
constexpr std::string_view kArithmetic = "T,T>T T:floats,wide @13 T:bfloat16 @14 T:integers";
constexpr std::string_view kLogic = "bool,bool>bool";
constexpr std::string_view kStrictOrder = "T,T>bool T:floats @9 T:integers @13 T:bfloat16";
constexpr std::string_view kWeakOrder = "T,T>bool T:floats,integers @16 T:bfloat16";
constexpr std::string_view kArgExtreme =
    "T>int64 T:floats,integers axis keepdims @12 select_last_index @13 T:bfloat16";
constexpr std::string_view kExtreme = "*T>T T:floats @12 T:integers @13 T:bfloat16";
constexpr std::string_view kSum = "*T>T T:floats @13 T:bfloat16";
constexpr std::string_view kSoftmax = "T:floats axis @13 T:bfloat16";
constexpr std::string_view kGlobalPool = "T:floats @22 T:bfloat16";
constexpr std::string_view kGather = "T,indices>T T:plain axis @13 T:bfloat16";
constexpr std::string_view kReduceExtreme =
    "T:floats,wide axes keepdims @12 T:bytes @13 T:bfloat16 @18 T,?int64[n]>T -axes "
    "noop_with_empty_axes @20 T:bool";
constexpr std::string_view kQLinearBinary =
    "T,float32[],?T[],T,float32[],?T[],float32[],?T[]>T T:bytes";

constexpr Entry kOnnxOperators[] = {
    {"Abs", 6, with<read_unary, op::Unary::Abs>, "T:floats,integers @13 T:bfloat16"},
    {"Add", 7, with<read_binary, op::Binary::Add>, kArithmetic},
    {"And", 7, with<read_binary, op::Binary::And>, kLogic},
    {"ArgMax", 1, with<read_arg_extreme, true>, kArgExtreme},
    {"ArgMin", 1, with<read_arg_extreme, false>, kArgExtreme},
    {"AveragePool", 1, read_average_pool,
     "T:floats kernel_shape strides pads auto_pad @7 count_include_pad @10 ceil_mode @19 "
     "dilations @22 T:bfloat16"},
    {"BatchNormalization", 9, read_batch_normalization,
     "T,T,T,T,T>T,?T,?T,?T,?T T:floats epsilon momentum @14 T,T,T,U,U>T,?U,?U T:bfloat16 "
     "U:floats,bfloat16 training_mode @15 T,G,G,U,U>T,?U,?U G:floats,bfloat16"},
    {"BitShift", since(11), read_bit_shift,
     "T,T>T T:uint8,uint16,uint32,uint64 direction @28 T:integers"},
    {"Cast", 6, read_cast,
     "T>U T:plain U:plain to @13 T:bfloat16 U:bfloat16 @19 T:narrow U:narrow saturate @24 "
     "round_mode"},
    {"CastLike", since(15), read_cast_like,
     "T,U>U T:plain,bfloat16 U:plain,bfloat16 @19 T:narrow U:narrow saturate @24 round_mode"},
    {"Ceil", 6, with<read_unary, op::Unary::Ceil>, kFloatFunction},
    {"Clip", 6, read_clip,
     "T:floats min max @11 T,?T[1],?T[1]>T -min -max @12 T:integers @13 T:bfloat16"},
    {"Concat", 4, read_concat, "*T>T T:plain axis @13 T:bfloat16"},
    {"Constant", 1, read_constant,
     ">T T:plain value @11 sparse_value @12 value_float value_floats value_int value_ints "
     "value_string value_strings @13 T:bfloat16 @19 T:narrow"},
    {"ConstantOfShape", since(9), read_constant_of_shape,
     "int64[n?]>T T:plain value @20 T:bfloat16,narrow"},
    {"Conv", 1, with<read_conv, false>,
     "T,T,?T>T T:floats kernel_shape strides pads auto_pad dilations group @22 T:bfloat16"},
    {"ConvInteger", since(10), read_conv_integer,
     "T,W,?T[1],?W[n?]>int32 T:bytes W:bytes kernel_shape strides pads auto_pad dilations "
     "group"},
    {"ConvTranspose", 1, with<read_conv, true>,
     "T,T,?T>T T:floats kernel_shape strides pads auto_pad dilations group output_padding "
     "output_shape @22 T:bfloat16"},
    {"CumSum", since(11), read_cumulative_sum,
     "T,indices[1]>T T:wide,float32,float64 exclusive reverse @14 T:float16,bfloat16"},
    {"DepthToSpace", 1, read_depth_to_space, "T:plain blocksize @11 mode @13 T:bfloat16"},
    {"DequantizeLinear", since(10), read_dequantize,
     "T,S[1],?T[1]>S T:bytes,int32 S:float32 @13 T,S,?T>S axis @19 T:float8s "
     "S:float16,bfloat16 @21 T:int16,uint16,int4,uint4 block_size @23 T,S,?T>Y T:float4e2m1 "
     "Y:float32,float16,bfloat16 output_dtype @24 S:float8e8m0 @25 T:int2,uint2"},
    {"Div", 7, with<read_binary, op::Binary::Div>, kArithmetic},
    {"Dropout", 7, read_dropout,
     "T>T,?T T:floats ratio @10 T>T,?bool @12 T,?R,?bool>T,?bool R:floats -ratio seed @13 "
     "T:bfloat16 @22 T:float8s R:bfloat16,float8s"},
    {"DynamicQuantizeLinear", since(11), read_dynamic_quantize, "float32>uint8,float32,uint8"},
    {"Equal", 7, with<read_binary, op::Binary::Equal>,
     "T,T>bool T:bool,indices @11 T:plain @13 T:bfloat16"},
    {"Erf", since(9), with<read_unary, op::Unary::Erf>,
     "T:floats,integers @13 U>U U:floats,bfloat16"},
    {"Exp", 6, with<read_unary, op::Unary::Exp>, kFloatFunction},
    {"Expand", since(8), read_expand, "T,int64[n?]>T T:plain @13 T:bfloat16"},
    {"Flatten", 1, read_flatten, "T:floats axis @9 T:plain @13 T:bfloat16 @21 T:narrow"},
    {"Floor", 6, with<read_unary, op::Unary::Floor>, kFloatFunction},
    {"Gather", 1, read_gather, kGather},
    {"GatherElements", since(11), read_gather_elements, kGather},
    {"Gelu", since(20), read_gelu, "T:floats,bfloat16 approximate"},
    {"Gemm", 7, read_gemm,
     "T,T,T>T T:floats alpha beta transA transB @9 T:wide @11 T,T,?T>T @13 T:bfloat16"},
    {"GlobalAveragePool", 1, with<read_global_pool, op::Reduce::Mean>, kGlobalPool},
    {"GlobalMaxPool", 1, with<read_global_pool, op::Reduce::Max>, kGlobalPool},
    {"Greater", 7, with<read_binary, op::Binary::Greater>, kStrictOrder},
    {"GreaterOrEqual", since(12), with<read_binary, op::Binary::GreaterOrEqual>, kWeakOrder},
    {"HardSigmoid", 6, with<read_unary, op::Unary::HardSigmoid>,
     "T:floats alpha beta @22 T:bfloat16"},
    {"HardSwish", since(14), with<read_unary, op::Unary::HardSwish>, "T:floats @22 T:bfloat16"},
    {"Identity", 1, read_identity, "T:plain @13 T:bfloat16 @19 T:narrow"},
    {"InstanceNormalization", 6, read_instance_normalization,
     "T,T,T>T T:floats epsilon @22 T:bfloat16"},
    {"IsNaN", since(9), read_is_nan, "T>bool T:floats @13 T:bfloat16 @20 T:float8s"},
    // ONNX Runtime writes this operator into models older than opset 17, with the same meaning.
    {"LayerNormalization", 1, read_layer_normalization,
     "T,G,?G>G,?S,?S T:floats,bfloat16 G:floats,bfloat16 S:float32,float64 ... @17 "
     "T,T,?T>T,?U,?U U:float32,bfloat16"},
    {"LeakyRelu", 6, with<read_unary, op::Unary::LeakyRelu>, "T:floats alpha @16 T:bfloat16"},
    {"Less", 7, with<read_binary, op::Binary::Less>, kStrictOrder},
    {"LessOrEqual", since(12), with<read_binary, op::Binary::LessOrEqual>, kWeakOrder},
    {"Log", 6, with<read_unary, op::Unary::Log>, kFloatFunction},
    {"LogSoftmax", 1, with<read_softmax, true>, kSoftmax},
    {"MatMul", 1, read_matmul, "T,T>T T:floats @9 T:wide @13 T:bfloat16"},
    {"MatMulInteger", since(10), read_matmul_integer, "A,B,?A,?B>int32 A:bytes B:bytes"},
    {"Max", 6, with<read_extreme, op::Binary::Max>, kExtreme},
    {"MaxPool", 1, read_max_pool,
     "T:floats kernel_shape strides pads auto_pad @8 T>T,?int64 storage_order @10 ceil_mode "
     "dilations @12 T:bytes @22 T:bfloat16"},
    {"Mean", 6, read_mean, kSum},
    {"Min", 6, with<read_extreme, op::Binary::Min>, kExtreme},
    {"Mod", since(10), read_mod, "T,T>T T:floats,integers fmod @13 T:bfloat16"},
    {"Mul", 7, with<read_binary, op::Binary::Mul>, kArithmetic},
    {"Neg", 6, with<read_unary, op::Unary::Neg>, "T:floats,indices,int8,int16 @13 T:bfloat16"},
    {"Not", 1, with<read_unary, op::Unary::Not>, "bool>bool"},
    {"Or", 7, with<read_binary, op::Binary::Or>, kLogic},
    {"PRelu", 7, with<read_binary, op::Binary::PRelu>, "T,T>T T:floats @9 T:wide @16 T:bfloat16"},
    {"Pad", 2, read_pad,
     "T:floats mode pads value @11 T,int64[n],?T>T T:integers -pads -value @13 T:bfloat16,bool "
     "@18 T,int64[n],?T,?indices[n]>T @21 T:narrow"},
    {"Pow", 7, with<read_binary, op::Binary::Pow>,
     "T,T>T T:floats @12 T,E>T T:indices E:floats,integers @13 T:bfloat16 @15 E:bfloat16"},
    {"QLinearConv", since(10), read_qlinear_conv,
     "T,float32[1],T[1],W,float32[n?],W[n?],float32[1],Y[1],?int32>Y T:bytes W:bytes Y:bytes "
     "kernel_shape strides pads auto_pad dilations group"},
    {"QLinearMatMul", since(10), read_qlinear_matmul,
     "A,S,A,B,S,B,S,Y>Y A:bytes B:bytes Y:bytes S:float32 @21 A:float8s B:float8s Y:float8s "
     "S:float16,bfloat16"},
    {"QuantizeLinear", since(10), read_quantize,
     "T,float32[1],?Y[1]>Y T:float32,int32 Y:bytes @13 T,float32,?Y>Y axis @19 T,T,?Y>Y "
     "T:float16,bfloat16 Y:float8s saturate @21 Y:int16,uint16,int4,uint4 block_size "
     "output_dtype @23 T,S,?Y>Y S:float32,float16,bfloat16,int32 Y:float4e2m1 precision @24 "
     "S:float8e8m0 @25 Y:int2,uint2"},
    {"Range", since(11), read_range,
     "T[1],T[1],T[1]>T T:indices,int16,float32,float64 @27 T:float16,bfloat16 stash_type"},
    {"Reciprocal", 6, with<read_unary, op::Unary::Reciprocal>, kFloatFunction},
    {"ReduceMax", 1, with<read_reduce, op::Reduce::Max>, kReduceExtreme},
    {"ReduceMean", 1, with<read_reduce, op::Reduce::Mean>,
     "T:floats,wide axes keepdims @13 T:bfloat16 @18 T,?int64[n]>T -axes noop_with_empty_axes"},
    {"ReduceMin", 1, with<read_reduce, op::Reduce::Min>, kReduceExtreme},
    {"ReduceSum", 1, with<read_reduce, op::Reduce::Sum>,
     "T:floats,wide axes keepdims @13 T,?int64[n]>T T:bfloat16 -axes noop_with_empty_axes"},
    {"Relu", 6, with<read_unary, op::Unary::Relu>,
     "T:floats @13 T:bfloat16 @14 T:indices,int8,int16"},
    {"Reshape", 5, read_reshape, "T,int64[n]>T T:plain @13 T:bfloat16 @14 allowzero @19 T:narrow"},
    {"Resize", since(10), read_resize,
     "T,float32[n]>T T:plain mode @11 T,floats,float32[n],?int64[n]>T "
     "coordinate_transformation_mode cubic_coeff_a exclude_outside extrapolation_value "
     "nearest_mode @13 T,?floats,?float32[n],?int64[n]>T T:bfloat16 @18 antialias axes "
     "keep_aspect_ratio_policy"},
    {"Round", since(11), with<read_unary, op::Unary::RoundEven>, "T:floats @22 T:bfloat16"},
    {"Shape", 1, read_shape, "T>int64 T:plain @13 T:bfloat16 @15 start end @19 T:narrow"},
    {"Sigmoid", 6, with<read_unary, op::Unary::Sigmoid>, kFloatFunction},
    {"Sign", since(9), read_sign, "T:floats,integers @13 T:bfloat16"},
    {"Size", 1, read_size, "T>int64 T:plain @13 T:bfloat16 @19 T:narrow"},
    {"Slice", 1, read_slice,
     "T:plain starts ends axes @10 T,I[n],I[n],?I[n],?I[n]>T I:indices -starts -ends -axes @13 "
     "T:bfloat16"},
    {"Softmax", 1, with<read_softmax, false>, kSoftmax},
    {"SpaceToDepth", 1, read_space_to_depth, "T:plain blocksize @13 T:bfloat16 @28 mode"},
    {"Split", 2, read_split,
     "T>*T T:plain axis split @13 T,?int64[n]>*T T:bfloat16 -split @18 num_outputs"},
    {"Sqrt", 6, with<read_unary, op::Unary::Sqrt>, kFloatFunction},
    {"Squeeze", 1, read_squeeze, "T:plain axes @13 T,?int64[n]>T T:bfloat16 -axes @21 T:narrow"},
    {"Sub", 7, with<read_binary, op::Binary::Sub>, kArithmetic},
    {"Sum", 6, read_sum, kSum},
    {"Tanh", 6, with<read_unary, op::Unary::Tanh>, kFloatFunction},
    {"Tile", 6, read_tile, "T,int64[n]>T T:plain @13 T:bfloat16"},
    {"TopK", 10, read_top_k,
     "T,int64[n]>T,int64 T:floats axis @11 T:integers largest sorted @24 T:bfloat16"},
    {"Transpose", 1, read_transpose, "T:plain perm @13 T:bfloat16 @21 T:narrow"},
    {"Trilu", since(14), read_trilu, "T,?int64[1]>T T:plain,bfloat16 upper"},
    {"Unsqueeze", 1, read_unsqueeze,
     "T:plain axes @13 T,int64[n?]>T T:bfloat16 -axes @21 T:narrow"},
    {"Where", since(9), read_where, "bool,T,T>T T:plain @16 T:bfloat16"},
    {"Xor", 7, with<read_binary, op::Binary::Xor>, kLogic},
};

constexpr Entry kMicrosoftOperators[] = {
    {"DequantizeLinear", 1, read_dequantize,
     "T,S,?T>S T:bytes,int16,uint16,int32,int4,uint4 S:float32,float16 axis"},
    {"DynamicQuantizeMatMul", 1, read_dynamic_quantize_matmul,
     "float32,B,float32,?B,?float32>float32 B:bytes"},
    {"Gelu", 1, with<read_unary, op::Unary::Gelu>, "T:floats,bfloat16"},
    {"MatMulIntegerToFloat", 1, read_matmul_integer_to_float,
     "A,B,S,S,?A[1],?B,?S>S A:bytes B:bytes S:float32,float16"},
    {"MatMulNBits", 1, read_matmul_nbits,
     "T,uint8,T,?Z,?int32,?T>T T:float32,float16,bfloat16 Z:uint8,float32,float16,bfloat16 K N "
     "bits block_size accuracy_level weight_prepacked"},
    {"NhwcMaxPool", 1, read_nhwc_max_pool,
     "T:bytes kernel_shape strides pads auto_pad ceil_mode dilations"},
    {"QGemm", 1, read_qgemm,
     "A,float32[1],A[1],B,float32[n?],B[n?],?int32,?float32[1],?bytes[1]>Y A:bytes B:bytes "
     "Y:bytes,float32 alpha transA transB"},
    {"QLinearAdd", 1, with<read_qlinear_binary, op::Binary::Add>, kQLinearBinary},
    {"QLinearAveragePool", 1, read_qlinear_average_pool,
     "T,float32[],?T[],float32[],?T[]>T T:bytes kernel_shape strides pads auto_pad "
     "ceil_mode count_include_pad channels_last"},
    {"QLinearConcat", 1, read_qlinear_concat, "float32[1],T[1],*T,float32[1],T[1]>T T:bytes axis"},
    {"QLinearConv", 1, read_qlinear_conv,
     "T,float32[1],T[1],W,float32[n?],W[n?],float32[1],Y[1],?int32>Y T:bytes W:bytes Y:bytes "
     "kernel_shape strides pads auto_pad dilations group channels_last"},
    {"QLinearGlobalAveragePool", 1, read_qlinear_global_average_pool,
     "T,float32[1],T[1],float32[1],T[1]>T T:bytes channels_last"},
    {"QLinearLeakyRelu", 1, with<read_qlinear_unary, op::Unary::LeakyRelu>,
     "T,float32[1],?T[1],float32[1],?T[1]>T T:bytes alpha"},
    {"QLinearMul", 1, with<read_qlinear_binary, op::Binary::Mul>, kQLinearBinary},
    {"QLinearSigmoid", 1, with<read_qlinear_unary, op::Unary::Sigmoid>,
     "T,float32[1],?T[1],float32[1],?T[1]>T T:bytes"},
    {"QLinearSoftmax", 1, read_qlinear_softmax,
     "T,float32[1],?T[1],float32[1],T[1]>T T:bytes axis opset"},
    {"QLinearWhere", 1, read_qlinear_where,
     "bool,T,float32[1],T[1],T,float32[1],T[1],float32[1],T[1]>T T:bytes"},
    {"QuantizeLinear", 1, read_quantize,
     "T,T,?Y>Y T:float32,float16 Y:bytes,int16,uint16,int4,uint4 axis"},
};

constexpr Entry kBlockedOperators[] = {
    {"AveragePool", 1, read_average_pool,
     "T:float32 kernel_shape strides pads auto_pad ceil_mode dilations count_include_pad"},
    {"GlobalAveragePool", 1, with<read_global_pool, op::Reduce::Mean>, "T:float32"},
    {"GlobalMaxPool", 1, with<read_global_pool, op::Reduce::Max>, "T:float32"},
    {"MaxPool", 1, read_max_pool,
     "T:float32 kernel_shape strides pads auto_pad ceil_mode dilations storage_order"},
    {"ReorderInput", 1, read_reorder_input, "T:float32 channels_last"},
    {"ReorderOutput", 1, read_reorder_output, "T:float32 channels channels_last"},
};

struct Domain {
  std::string_view name;
  int64_t last_opset;
  std::span<const Entry> entries;
};

constexpr Domain kDomains[] = {{"", 29, kOnnxOperators},
                               {"com.microsoft", 1, kMicrosoftOperators},
                               {"com.microsoft.nchwc", 1, kBlockedOperators}};

static_assert(std::ranges::is_sorted(kOnnxOperators, {}, &Entry::op_type));
static_assert(std::ranges::is_sorted(kMicrosoftOperators, {}, &Entry::op_type));
static_assert(std::ranges::is_sorted(kBlockedOperators, {}, &Entry::op_type));

}  // namespace

Definition find_definition(const ModelNode& node, int64_t opset) {
  for (const Domain& domain : kDomains) {
    if (domain.name != node.domain) continue;
    const auto entry = std::ranges::lower_bound(domain.entries, std::string_view(node.op_type), {},
                                                &Entry::op_type);
    if (entry == domain.entries.end() || entry->op_type != node.op_type) break;
    if (opset < (entry->first.has_older ? 1 : entry->first.number))
      throw BadInput("{} does not exist in opset {}", node.op_type, opset);
    if (opset < entry->first.number || opset > domain.last_opset) {
      throw Unsupported("{} is supported in opsets {} to {}, not in opset {}", node.op_type,
                        entry->first.number, domain.last_opset, opset);
    }
    return {entry->read, Schema(entry->history, opset)};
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
      operators.push_back({domain.name, entry.op_type, entry.first.number, domain.last_opset});
    }
  }
  return operators;
}

}  // namespace exactq
