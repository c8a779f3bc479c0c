#pragma once

#include "kernels/integer/loops.hpp"
#include "kernels/kernels.hpp"

namespace exactq::kernels {

// Adds `amount` to each byte of a quad, modulo 256.
static constexpr uint32_t add_to_bytes(uint32_t quad, uint8_t amount) {
  constexpr uint32_t kTopBits = 0x80808080;
  const uint32_t amounts = amount * uint32_t{0x01010101};
  return ((quad & ~kTopBits) + (amounts & ~kTopBits)) ^ ((quad ^ amounts) & kTopBits);
}

template <class Simd>
static void pack(const Packing& packing) {
  const int64_t columns = packing.columns;
  const int64_t stride = packing.column_stride;
  uint32_t quads[kBlock<Simd>] = {};
  for (int64_t quad = 0; quad < packing.quads; ++quad) {
    const int64_t* depth = packing.depth + quad * kQuad;
    const uint8_t* rows[kQuad];
    uint32_t present = 0;
    bool adjacent = true;
    unroll<kQuad>([&](int k) {
      rows[k] = packing.bytes + (depth[k] < 0 ? 0 : depth[k]);
      present |= depth[k] < 0 ? 0 : uint32_t{0xFF} << (8 * k);
      adjacent &= depth[k] >= 0 && depth[k] == depth[0] + k;
    });
    const auto gather = [&](int64_t step) {
      for (int64_t column = 0; column < columns; ++column) {
        const int64_t at = column * step;
        quads[column] = rows[0][at] | rows[1][at] << 8 | rows[2][at] << 16 |
                        static_cast<uint32_t>(rows[3][at]) << 24;
      }
    };
    if (adjacent) {
      for (int64_t column = 0; column < columns; ++column) {
        __builtin_memcpy(quads + column, rows[0] + column * stride, kQuad);
      }
    } else if (stride == 1) {
      gather(1);  // As a constant, the step lets the compiler use vectors.
    } else {
      gather(stride);
    }
    for (int64_t column = 0; column < columns; ++column) {
      quads[column] = add_to_bytes(quads[column], packing.amounts[column]) & present;
    }
    __builtin_memcpy(packing.panel + quad * packing.panel_columns * kQuad, quads,
                     packing.panel_columns * kQuad);
  }
}

}  // namespace exactq::kernels
