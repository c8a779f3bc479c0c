#pragma once

#include <cstdint>

// Every function of the kernels is static or has the ISA in its name, so that the linker cannot
// hand one ISA's copy to another. For the same reason they call no template of the standard
// library.
namespace exactq::kernels {

inline constexpr int64_t kCacheLine = 64;

// Bytes are narrowed and interleaved this many vectors of 32-bit lanes at a time: a block.
inline constexpr int kBlockVectors = 4;

template <class Simd>
inline constexpr int64_t kBlock = int64_t{kBlockVectors} * Simd::kLanes;

static constexpr int64_t smaller(int64_t a, int64_t b) { return a < b ? a : b; }

// Calls `body` with each index below kCount, with no loop left, so that arrays stay in registers.
template <int kCount, class Body>
[[gnu::always_inline, gnu::flatten]] static inline void unroll(const Body& body) {
  if constexpr (kCount > 0) {
    unroll<kCount - 1>(body);
    body(kCount - 1);
  }
}

// Calls `body.operator()<kVectors>()` with the fewest vectors, up to kMost, that hold `columns`.
template <class Simd, int kMost, class Body>
[[gnu::always_inline]] static inline void with_vectors_for(int64_t columns, const Body& body) {
  if constexpr (kMost > 1) {
    if (columns <= int64_t{kMost - 1} * Simd::kLanes) {
      return with_vectors_for<Simd, kMost - 1>(columns, body);
    }
  }
  body.template operator()<kMost>();
}

}  // namespace exactq::kernels
