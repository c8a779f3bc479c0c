#include "bench/kernels/limit.hpp"

#ifdef __x86_64__
#include <immintrin.h>
#endif

namespace exactq::benchmarks {
namespace {

#ifdef __x86_64__
// Enough independent sums to hide the instructions' latency. The empty asm statements keep the
// compiler from merging them, and from taking products out of the loop.
constexpr int kSums = 12;
constexpr int64_t kRounds = 10'000;

[[gnu::target("avx512f,avx512vnni")]] int64_t multiply_on_avx512vnni() {
  const __m512i bytes = _mm512_set1_epi8(3);
  __m512i sums[kSums] = {};
  for (int64_t round = 0; round < kRounds; ++round) {
#pragma GCC unroll kSums
    for (__m512i& sum : sums) {
      __m512i next = _mm512_dpbusd_epi32(sum, bytes, bytes);
      asm volatile("" : "+v"(next));
      sum = next;
    }
  }
  return kRounds * kSums * 64;
}

[[gnu::target("avx2,avxvnni")]] int64_t multiply_on_avxvnni() {
  const __m256i bytes = _mm256_set1_epi8(3);
  __m256i sums[kSums] = {};
  for (int64_t round = 0; round < kRounds; ++round) {
#pragma GCC unroll kSums
    for (__m256i& sum : sums) {
      __m256i next = _mm256_dpbusd_avx_epi32(sum, bytes, bytes);
      asm volatile("" : "+x"(next));
      sum = next;
    }
  }
  return kRounds * kSums * 32;
}

// On 16-bit lanes, since vpmaddubsw saturates.
[[gnu::target("avx2")]] int64_t multiply_on_avx2() {
  __m256i halves = _mm256_set1_epi16(3);
  __m256i sums[kSums] = {};
  for (int64_t round = 0; round < kRounds; ++round) {
#pragma GCC unroll kSums
    for (__m256i& sum : sums) {
      __m256i next = _mm256_add_epi32(sum, _mm256_madd_epi16(halves, halves));
      asm volatile("" : "+x"(next), "+x"(halves));
      sum = next;
    }
  }
  return kRounds * kSums * 16;
}
#endif

}  // namespace

int64_t multiply_in_registers([[maybe_unused]] Isa isa) {
#ifdef __x86_64__
  if (isa == Isa::Avx512Vnni) return multiply_on_avx512vnni();
  if (isa == Isa::AvxVnni) return multiply_on_avxvnni();
  if (isa == Isa::Avx2) return multiply_on_avx2();
#endif
  return 0;
}

}  // namespace exactq::benchmarks
