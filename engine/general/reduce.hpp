#pragma once

#include <optional>
#include <vector>

#include "engine/general/chunks.hpp"

// Sums and extremes over axes and over windows, of tensors that are not empty. The results are
// float32 if `in_float`, which must then hold every partial result exactly, and else float64.
namespace exactq::engine::general {

struct Folding {
  real::Fold kind;
  bool in_float;
  const real::Kernels& kernels;
};

Tensor reduce(Operand x, const std::vector<int>& axes, const Folding& folding);

// The taps of one window that lie within the positions [begin, end).
struct Taps {
  int64_t first_position;
  int64_t count;
};
Taps taps_within(const op::WindowAxis& axis, int64_t output, int64_t begin, int64_t end);

// Nothing if an extreme is asked of a window that holds only pads.
std::optional<Tensor> pool(const Operand& x, const op::Window& window, const Shape& shape,
                           const Folding& folding);

}  // namespace exactq::engine::general
