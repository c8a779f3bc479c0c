#pragma once

#include "engine/weights.hpp"
#include "graph/operators.hpp"

// Depthwise convolutions whose window slides over the image as it is, with no padding written out.
namespace exactq::engine {

// All of an image's windows, without its codes. Nothing if the kernel does not take such a window.
std::optional<kernels::Band> band_of(const op::Conv& conv, const Dims& input, const Dims& output);

// Both views are dense and channels-last. `sink` says only how to round.
void slide(const kernels::Kernels& kernels, const kernels::Band& image,
           const PackedWeights& weights, const View& source, const View& result,
           kernels::Sink sink);

}  // namespace exactq::engine
