#pragma once

#include "graph/ops/node_reader.hpp"

// The attributes that convolutions and pools share: strides, dilations, pads and auto_pad.
namespace exactq::ops {

struct PlacedWindow {
  op::Window window;
  Shape shape;  // The output's, with the input's channels.
};

PlacedWindow read_window(NodeReader& node, const Shape& input, const Shape& kernel, bool ceil_mode);
// Also reads output_padding and output_shape.
PlacedWindow read_transposed_window(NodeReader& node, const Shape& input, const Shape& kernel);

}  // namespace exactq::ops
