#pragma once

#include "kernels/integer/bytes.hpp"
#include "kernels/integer/convert.hpp"
#include "kernels/integer/copy.hpp"
#include "kernels/integer/depthwise.hpp"
#include "kernels/integer/packing.hpp"
#include "kernels/integer/product.hpp"
#include "kernels/integer/requantize.hpp"
#include "kernels/integer/sliding.hpp"
#include "kernels/integer/steps.hpp"
#include "kernels/integer/taps.hpp"

namespace exactq::kernels {

template <class Simd>
static constexpr Kernels kernels_on() {
  return {.lanes = Simd::kLanes,
          .max_panel_columns = int64_t{Simd::kTileVectors} * Simd::kLanes,
          .depthwise_columns = kBlock<Simd>,
          .tile_rows = Simd::tile_rows(Simd::kTileVectors),
          .pack = pack<Simd>,
          .multiply = multiply<Simd>,
          .multiply_depthwise = multiply_depthwise<Simd>,
          .slide_depthwise = slide_depthwise<Simd>,
          .maximum = maximum<Simd>,
          .sum_each_row = sum_each_row,
          .sum_taps = sum_taps,
          .survey_steps = survey_steps<Simd>,
          .requantize_bytes = requantize_bytes<Simd>,
          .requantize_float = requantize<Simd, float>,
          .requantize_double = requantize<Simd, double>,
          .quantize = quantize<Simd>,
          .dequantize = dequantize,
          .look_up = look_up<Simd>,
          .look_up_pairs = look_up_pairs,
          .convert = convert,
          .copy = copy<Simd>};
}

}  // namespace exactq::kernels
