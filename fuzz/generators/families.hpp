#pragma once

#include "fuzz/generators/bias.hpp"
#include "fuzz/generators/operands.hpp"
#include "fuzz/generators/shapes.hpp"
#include "fuzz/generators/values.hpp"

// Each of these takes the draft's latest tensor, adds an operator of its family with all that the
// operator needs, and returns the result. generate.cpp has their odds.
namespace exactq::fuzz {

using Family = Flow (*)(Draft&);

// activation.cpp
Flow add_relu(Draft& draft);
Flow add_leaky_relu(Draft& draft);
Flow add_clip(Draft& draft);
Flow add_function(Draft& draft);
Flow add_partial_function(Draft& draft);
Flow add_gate(Draft& draft);
// The same tensor kept above zero, for all inputs or only for those at hand.
Flow made_positive(Draft& draft, const Flow& x);
float choose_alpha(Choices& choose);

// arithmetic.cpp
Flow add_sum(Draft& draft);
Flow add_product(Draft& draft);
Flow add_extreme(Draft& draft);
Flow add_power(Draft& draft);

// blocks.cpp; only for a draft that is still empty.
Flow add_image_blocks(Draft& draft);

// comparison.cpp
Flow add_where(Draft& draft);
std::string new_mask(Draft& draft, const Shape& shape);

// conv.cpp
Flow add_conv(Draft& draft);
Flow add_conv_transpose(Draft& draft);
Flow add_integer_conv(Draft& draft);

// matmul.cpp
Flow add_matmul(Draft& draft);
Flow add_residual_stream(Draft& draft);
Flow add_gemm(Draft& draft);

// integer_matmul.cpp
Flow add_integer_matmul(Draft& draft);
Flow add_qgemm(Draft& draft);
Flow add_dynamic_matmul(Draft& draft);
Flow add_matmul_nbits(Draft& draft);

// pool.cpp
Flow add_max_pool(Draft& draft);
Flow add_channels_last_max_pool(Draft& draft);
Flow add_average_pool(Draft& draft);
Flow add_global_pool(Draft& draft);
Flow add_blocked_pool(Draft& draft);

// reduction.cpp
Flow add_reduce(Draft& draft);
Flow add_selection(Draft& draft);

// softmax.cpp
Flow add_softmax(Draft& draft);
Extent softmax_extent(Extent logits, int64_t length);

// normalization.cpp
Flow add_batch_normalization(Draft& draft);
Flow add_instance_normalization(Draft& draft);
Flow add_layer_normalization(Draft& draft);

// reshape.cpp
Flow add_reshape(Draft& draft);
Flow add_flatten(Draft& draft);
Flow add_squeeze(Draft& draft);

// movement.cpp
Flow add_transpose(Draft& draft);
Flow add_repeat(Draft& draft);
Flow add_depth_and_space(Draft& draft);
Flow add_triangle(Draft& draft);

// slice.cpp
Flow add_slice(Draft& draft);
Flow add_split(Draft& draft);

Flow add_concat(Draft& draft);
Flow add_pad(Draft& draft);
Flow add_gather(Draft& draft);
Flow add_resize(Draft& draft);

// cast.cpp
Flow add_requantize(Draft& draft);
Flow add_identity(Draft& draft);
Flow add_cast(Draft& draft);
Flow add_dynamic_quantize(Draft& draft);

// integers.cpp
Flow add_integer_arithmetic(Draft& draft);
Flow add_positions(Draft& draft);
// The floats that int32 sums stand for, if one step of theirs is `scale`.
Flow from_int32(Draft& draft, const Flow& sums, double scale);

// qlinear.cpp
Flow add_qlinear_unary(Draft& draft);
Flow add_qlinear_pool(Draft& draft);
Flow add_qlinear_binary(Draft& draft);
Flow add_qlinear_concat(Draft& draft);
// The codes, the scale and the zero point of each, in turn.
Names with_parameters(std::initializer_list<Flow> operands);
// Codes that an integer operator is about to make; they have no name yet.
Flow planned_codes(Draft& draft, const Shape& shape, Extent extent, DataType type);

}  // namespace exactq::fuzz
