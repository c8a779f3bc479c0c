#pragma once

#include "kernels/integer/convert.hpp"

// Requantization of any terms to any type, a chunk of a row at a time.
namespace exactq::kernels {

template <class Simd, class Real>
class ChunkRequantizer {
 public:
  ChunkRequantizer(const Requantization& task, const Rounding<Real>& rounding)
      : task_(task), rounding_(rounding), estimate_(rounding.estimate) {}

  void run(Chunk chunk) {
    chunk_ = chunk;
    first_channel_ = task_.first_channel + chunk.row * task_.channel_row_stride +
                     chunk.first_column * task_.channel_column_stride;
    sum_terms();
    const bool all_clear = round();
    if (task_.result.element == Element::Int64) {
      write<uint64_t, int64_t>(all_clear);
    } else {
      write<uint32_t, int32_t>(all_clear);
    }
  }

 private:
  using Reals = typename Simd::template Batch<Real>;

  Reals parameter(const Real* channels, int64_t i) const {
    const Real* first = channels + first_channel_;
    return task_.channel_column_stride == 0 ? Reals(*first) : Reals::load_unaligned(first + i);
  }

  void sum_terms() {
    for (int64_t i = 0; i < chunk_.count; i += Reals::size) {
      parameter(estimate_.offsets, i).store_unaligned(values_ + i);
    }
    for (int64_t term = 0; term < task_.term_count; ++term) {
      alignas(64) Real operand[kChunk];
      Reals(Real{0}).store_unaligned(operand + (chunk_.count - 1) / Reals::size * Reals::size);
      read_reals(task_.terms[term], task_.fits_int32, chunk_, operand);
      const Real* scales = estimate_.scales + term * estimate_.term_stride;
      for (int64_t i = 0; i < chunk_.count; i += Reals::size) {
        Simd::multiply_add(Reals::load_unaligned(operand + i), parameter(scales, i),
                           Reals::load_unaligned(values_ + i))
            .store_unaligned(values_ + i);
      }
    }
  }

  // Turns the values into codes. False if there may be a close call.
  bool round() {
    bool all_clear = true;
    for (int64_t i = 0; i < chunk_.count; i += Reals::size) {
      Reals value = Reals::load_unaligned(values_ + i);
      if (rounding_.divisors != nullptr) value = value / parameter(rounding_.divisors, i);
      value = min(max(value, parameter(rounding_.lows, i)), parameter(rounding_.highs, i));
      const Reals rounded = nearbyint(value);
      const Reals distance = abs(value - rounded);
      all_clear &= Simd::all(distance < parameter(rounding_.limits, i));
      distance.store_unaligned(distances_ + i);
      (rounded + parameter(rounding_.zero_points, i)).store_unaligned(values_ + i);
    }
    return all_clear;
  }

  template <class Bits, class Signed>
  void write(bool all_clear) {
    alignas(64) Bits codes[kChunk];
    for (int64_t i = 0; i < chunk_.count; ++i) {
      codes[i] = static_cast<Bits>(static_cast<Signed>(values_[i]));
    }
    for (int64_t i = 0; !all_clear && i < chunk_.count; ++i) {
      const int64_t channel = first_channel_ + i * task_.channel_column_stride;
      if (distances_[i] >= rounding_.limits[channel]) {
        codes[i] = static_cast<Bits>(settle(channel, i));
      }
    }
    write_chunk(codes, chunk_, task_.result);
  }

  int64_t settle(int64_t channel, int64_t i) const {
    for (int64_t term = 0; term < task_.term_count; ++term) {
      uint64_t bits;
      read_chunk(task_.terms[term], {chunk_.row, chunk_.first_column + i, 1}, &bits);
      task_.scratch[term] = static_cast<int64_t>(bits);
    }
    return estimate_.settler.code(estimate_.settler.context, channel, task_.scratch);
  }

  alignas(64) Real values_[kChunk];
  alignas(64) Real distances_[kChunk];
  const Requantization task_;
  const Rounding<Real> rounding_;
  const Estimate<Real> estimate_;
  Chunk chunk_{};
  int64_t first_channel_ = 0;
};

template <class Simd, class Real>
static void requantize(const Requantization& task, const Rounding<Real>& rounding) {
  ChunkRequantizer<Simd, Real> requantizer(task, rounding);
  for_each_chunk(task.extent, [&](Chunk chunk) { requantizer.run(chunk); });
}

}  // namespace exactq::kernels
