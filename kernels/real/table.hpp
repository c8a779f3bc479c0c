#pragma once

#include "kernels/real/convert.hpp"
#include "kernels/real/decide.hpp"
#include "kernels/real/fold.hpp"
#include "kernels/real/functions.hpp"
#include "kernels/real/intervals.hpp"
#include "kernels/real/matrix.hpp"
#include "kernels/real/pointwise.hpp"
#include "kernels/real/rounded.hpp"
#include "kernels/real/rows.hpp"
#include "kernels/real/sliced.hpp"
#include "kernels/real/wide_normalize.hpp"

namespace exactq::kernels::real {

template <class V>
consteval Arithmetic<Lane<V>> make_arithmetic() {
  return {{load_elements<V>, store_elements<V>, apply_unary<V>, apply_binary<V>, select_values<V>},
          extremes<V>,
          quantize_values<V>,
          fold_rows<V>,
          fold_columns<V>,
          softmax_rows<V>,
          normalize_rows<V>};
}

// The scalar ISA computes on plain numbers.
template <class Simd, class Floats = typename Simd::Floats,
          class Doubles = typename Simd::template Batch<double>>
consteval Kernels make_kernels() {
  return {.floats = make_arithmetic<Floats>(),
          .doubles = make_arithmetic<Doubles>(),
          .intervals = {.unary = enclose_unary<Doubles>,
                        .function = enclose_function<Doubles>,
                        .binary = enclose_binary<Doubles>,
                        .split = split_intervals<Doubles>,
                        .decide_integers = decide_integers<Doubles>,
                        .decide_floats = decide_floats<Doubles>},
          .wide = {.normalize = normalize_wide<Doubles>,
                   .compute = compute_wide<Doubles>,
                   .narrow = narrow_wide<Doubles>},
          .sliced = {.panel_columns = kPanelColumns<Floats>,
                     .slice = slice_row<Floats>,
                     .multiply = multiply_sliced<Simd, Floats, Doubles>},
          .rounded = {.function = round_function<Floats, Doubles>,
                      .softmax = round_softmax<Floats, Doubles>,
                      .normalize = round_normalized<Doubles>,
                      .multiply = multiply_floats<Doubles>,
                      .scale = round_scaled<Floats, Doubles>,
                      .wide = round_wide<Doubles>},
          .round_to_format = round_to_format<Doubles>,
          .multiply_matrices = multiply_matrices<Doubles>};
}

}  // namespace exactq::kernels::real
