#pragma once

#include "kernels/simd/avx2.hpp"

namespace exactq::kernels {

// AVX2 with the dot product of VNNI, as on laptops that lack AVX-512.
struct AvxVnni : Avx2 {
  static constexpr int tile_rows(int vectors) { return vectors == 1 ? 8 : 6; }

  static constexpr bool kUnpacksWeights = false;
  using Quads = Ints;
  static Quads code_quads(Ints words) { return words; }
  static Quads load_weight_quads(const int8_t* from) { return load(from); }
  static Ints dot(Ints sums, Quads codes, Quads weights) {
    return _mm256_dpbusd_avx_epi32(sums, codes, weights);
  }

  using Dealt = AvxVnni;
};

}  // namespace exactq::kernels
