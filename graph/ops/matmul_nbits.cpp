#include <bit>

#include "graph/ops/readers.hpp"
#include "graph/ops/steps.hpp"
#include "graph/packing.hpp"

namespace exactq::ops {
namespace {

// The weights are stored by column, in blocks along the depth.
struct PackedLayout {
  int64_t depth;
  int64_t columns;
  int64_t block_size;
  DataType code_type;

  int64_t blocks() const { return divide_up(depth, block_size); }
};

PackedLayout read_packed_layout(NodeReader& node) {
  const auto size = [&](std::string_view name) {
    return checked_size(node.required<int64_t>(name), 1, name);
  };
  const int64_t bits = node.integer("bits", 4);
  if (bits != 2 && bits != 4 && bits != 8) throw Unsupported("bits = {} is not supported", bits);
  const int64_t block_size = size("block_size");
  if (block_size < 16 || !std::has_single_bit(static_cast<uint64_t>(block_size)))
    throw BadInput("block_size is {}, and must be a power of two from 16 on", block_size);
  return {size("K"), size("N"), block_size, bits == 2 ? UInt2 : bits == 4 ? UInt4 : UInt8};
}

// A [rows, columns] constant from bytes that hold `stored_rows` codes for each column in turn.
Operand unpack_columns(NodeReader& node, const Operand& packed, const PackedLayout& layout,
                       int64_t rows, int64_t stored_rows, std::string_view what) {
  node.reserve_tensor(layout.code_type, {rows, layout.columns});
  const int64_t column_bytes = raw_size(layout.code_type, stored_rows);
  require_count(packed.size(), layout.columns * column_bytes, what);
  const int64_t column_length = column_bytes * 8 / bit_width(layout.code_type);
  const Tensor by_column =
      from_raw(layout.code_type, {layout.columns, column_length}, to_raw(node.value_of(packed)));
  Tensor codes(layout.code_type, {rows, layout.columns});
  for (int64_t row = 0; row < rows; ++row) {
    for (int64_t column = 0; column < layout.columns; ++column) {
      codes.bytes()[row * layout.columns + column] =
          by_column.bytes()[column * column_length + row];
    }
  }
  return node.constant(std::move(codes));
}

// From a value for each column and block to [rows, columns], with `repeats` rows to a block.
Operand spread_blocks(NodeReader& node, const Operand& values, const PackedLayout& layout,
                      int64_t rows, int64_t repeats, std::string_view what) {
  require_count(values.size(), layout.columns * layout.blocks(), what);
  return move(node, values, {rows, layout.columns}, [&](int axis, int64_t position) {
    return axis == 0 ? position / repeats : position * layout.blocks();
  });
}

Operand packed_weights(NodeReader& node, const PackedLayout& layout, DataType type) {
  const int64_t blocks = layout.blocks();
  const Operand codes =
      unpack_columns(node, node.input(1), layout, layout.depth, blocks * layout.block_size, "B");
  const Operand scales = scale_input(node, 2);
  const Operand given = node.optional_input(3, {UInt8, type});
  if (given && is_float(given.type)) {
    const auto spread = [&](const Operand& values, std::string_view what) {
      return spread_blocks(node, values, layout, layout.depth, layout.block_size, what);
    };
    const Operand whole = dequantize(node, codes, {node.filled(type, {}, 1)});
    const Operand centered = binary(node, op::Binary::Sub, whole, spread(given, "zero_points"));
    return binary(node, op::Binary::Mul, centered, spread(scales, "scales"));
  }
  const Operand scale = spread_blocks(node, scales, layout, blocks, 1, "scales");
  const Operand zero_point =
      given ? unpack_columns(node, given, layout, blocks, blocks, "zero_points")
            : node.filled(layout.code_type, scale.shape, 1 << (bit_width(layout.code_type) - 1));
  return node.emit_as(true, op::Dequantize{{0, layout.block_size}}, {codes, scale, zero_point},
                      type, codes.shape);
}

}  // namespace

void read_matmul_nbits(NodeReader& node) {
  const Operand a = factor(node, node.input(0));
  // accuracy_level permits a runtime to be less exact, and leaves the meaning alone.
  node.integer("accuracy_level", 0);
  if (node.integer("weight_prepacked", 0) != 0)
    throw Unsupported("weights that are prepacked for a device are not supported");
  const Operand weights = packed_weights(node, read_packed_layout(node), a.type);
  node.output(add_bias(node, matmul(node, a, weights), 5));
}

}  // namespace exactq::ops
