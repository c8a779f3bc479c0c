#pragma once

#include "graph/ops/node_reader.hpp"

// The readers of the operators, grouped by the file that has them. table.cpp gives their names.
namespace exactq::ops {

// cast.cpp
void read_cast(NodeReader& node);
void read_cast_like(NodeReader& node);

// clip.cpp
void read_clip(NodeReader& node);

// concat.cpp
void read_concat(NodeReader& node);

// constant.cpp
void read_constant(NodeReader& node);
void read_shape(NodeReader& node);
void read_size(NodeReader& node);
void read_constant_of_shape(NodeReader& node);
void read_range(NodeReader& node);

// conv.cpp
void read_conv(NodeReader& node, bool transposed);

// depth_to_space.cpp
void read_depth_to_space(NodeReader& node);
void read_space_to_depth(NodeReader& node);

// elementwise.cpp
void read_unary(NodeReader& node, op::Unary::Kind kind);
void read_gelu(NodeReader& node);
void read_is_nan(NodeReader& node);
void read_sign(NodeReader& node);
void read_binary(NodeReader& node, op::Binary::Kind kind);
void read_extreme(NodeReader& node, op::Binary::Kind kind);
void read_sum(NodeReader& node);
void read_mean(NodeReader& node);
void read_where(NodeReader& node);

// gather.cpp
void read_gather(NodeReader& node);
void read_gather_elements(NodeReader& node);

// identity.cpp
void read_identity(NodeReader& node);
void read_dropout(NodeReader& node);

// integer_products.cpp
void read_qlinear_conv(NodeReader& node);
void read_qlinear_matmul(NodeReader& node);
void read_qgemm(NodeReader& node);
void read_conv_integer(NodeReader& node);
void read_matmul_integer(NodeReader& node);
void read_matmul_integer_to_float(NodeReader& node);
void read_dynamic_quantize_matmul(NodeReader& node);

// matmul.cpp
void read_matmul(NodeReader& node);
void read_gemm(NodeReader& node);

// matmul_nbits.cpp
void read_matmul_nbits(NodeReader& node);

// move.cpp
void read_transpose(NodeReader& node);
void read_expand(NodeReader& node);
void read_tile(NodeReader& node);

// normalize.cpp
void read_batch_normalization(NodeReader& node);
void read_instance_normalization(NodeReader& node);
void read_layer_normalization(NodeReader& node);

// pad.cpp
void read_pad(NodeReader& node);

// remainder.cpp
void read_mod(NodeReader& node);
void read_bit_shift(NodeReader& node);

// reorder.cpp
void read_reorder_input(NodeReader& node);
void read_reorder_output(NodeReader& node);

// pool.cpp
void read_average_pool(NodeReader& node);
void read_max_pool(NodeReader& node);
void read_nhwc_max_pool(NodeReader& node);
void read_global_pool(NodeReader& node, op::Reduce::Kind kind);

// qlinear.cpp
void read_qlinear_unary(NodeReader& node, op::Unary::Kind kind);
void read_qlinear_softmax(NodeReader& node);
void read_qlinear_average_pool(NodeReader& node);
void read_qlinear_global_average_pool(NodeReader& node);
void read_qlinear_binary(NodeReader& node, op::Binary::Kind kind);
void read_qlinear_where(NodeReader& node);
void read_qlinear_concat(NodeReader& node);

// quantize.cpp
void read_quantize(NodeReader& node);
void read_dequantize(NodeReader& node);
void read_dynamic_quantize(NodeReader& node);

// reduce.cpp
void read_reduce(NodeReader& node, op::Reduce::Kind kind);
void read_arg_extreme(NodeReader& node, bool largest);
void read_top_k(NodeReader& node);

// reshape.cpp
void read_reshape(NodeReader& node);
void read_flatten(NodeReader& node);
void read_squeeze(NodeReader& node);
void read_unsqueeze(NodeReader& node);

// resize.cpp
void read_resize(NodeReader& node);

// slice.cpp
void read_slice(NodeReader& node);
void read_split(NodeReader& node);

// softmax.cpp
void read_softmax(NodeReader& node, bool logarithm);

// triangle.cpp
void read_trilu(NodeReader& node);
void read_cumulative_sum(NodeReader& node);

}  // namespace exactq::ops
