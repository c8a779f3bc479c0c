#include "graph/ops/readers.hpp"
#include "graph/ops/steps.hpp"

namespace exactq::ops {
namespace {

struct Blocks {
  Operand x;
  Shape strides;
  int64_t side;
  // The order of the deep tensor's channels: DCR is [row, column, channel], and CRD is
  // [channel, row, column], of a place in the block and a channel of the wide tensor.
  bool channel_first;
};

Blocks read_blocks(NodeReader& node) {
  const Operand x = node.input(0);
  require_count(x.rank(), 4, "the input's shape");
  return {x, row_major_strides(x.shape),
          checked_size(node.required<int64_t>("blocksize"), 1, "blocksize"),
          node.choice<bool>("mode", {"DCR", "CRD"})};
}

int64_t whole_blocks(int64_t size, int64_t block) {
  if (size % block != 0) throw BadInput("size {} is not a multiple of {}", size, block);
  return size / block;
}

}  // namespace

void read_depth_to_space(NodeReader& node) {
  const Blocks blocks = read_blocks(node);
  const Shape& from = blocks.x.shape;
  const int64_t side = blocks.side;
  const int64_t channels = whole_blocks(from[1], side * side);
  const auto offset = [&](int axis, int64_t position) {
    const int64_t plane = blocks.strides[1];
    if (axis == 0) return position * blocks.strides[0];
    if (axis == 1) return position * (blocks.channel_first ? side * side : 1) * plane;
    const int64_t place = position % side * (axis == 2 ? side : 1);
    return place * (blocks.channel_first ? 1 : channels) * plane +
           position / side * blocks.strides[axis];
  };
  node.output(move(node, blocks.x, {from[0], channels, from[2] * side, from[3] * side}, offset));
}

void read_space_to_depth(NodeReader& node) {
  const Blocks blocks = read_blocks(node);
  const Shape& from = blocks.x.shape;
  const int64_t side = blocks.side;
  const int64_t area = checked_size(side * side, 1, "the block's area");
  const auto offset = [&](int axis, int64_t position) {
    if (axis != 1) return position * (axis == 0 ? 1 : side) * blocks.strides[axis];
    const int64_t channel = blocks.channel_first ? position / area : position % from[1];
    const int64_t place = blocks.channel_first ? position % area : position / from[1];
    return channel * blocks.strides[1] + place / side * blocks.strides[2] + place % side;
  };
  const Shape shape{from[0], from[1] * area, whole_blocks(from[2], side),
                    whole_blocks(from[3], side)};
  node.output(move(node, blocks.x, shape, offset));
}

}  // namespace exactq::ops
