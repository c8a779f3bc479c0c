#pragma once

#include "kernels/integer/loops.hpp"
#include "kernels/kernels.hpp"

// The end of a product: from a tile of int32 sums to its sink.
namespace exactq::kernels {

// Writes tiles that are kVectors wide to the columns from `first_column` on.
//
// The estimate is tested before it is clamped, and saturating packs clamp it after rounding. Where
// that test passes, the clamped estimate is the same or an integer, so it passes too.
template <class Simd, int kVectors>
class TileWriter {
 public:
  using Ints = typename Simd::Ints;
  using Floats = typename Simd::Floats;
  static constexpr int64_t kWidth = int64_t{kVectors} * Simd::kLanes;

  TileWriter(const Sink& sink, int64_t first_column, int64_t columns)
      : sink_(sink), first_column_(first_column), columns_(smaller(columns, kWidth)) {}

  void write(const int32_t* sums, int64_t first_row, int64_t rows) const {
    if (sink_.rounding != nullptr) return write_bytes(sums, sink_.rows + first_row, rows);
    for (int64_t row = 0; row < rows; ++row, sums += kWidth) {
      int32_t* to = static_cast<int32_t*>(sink_.data) + sink_.rows[first_row + row] + first_column_;
      if (columns_ == kWidth) {
        __builtin_memcpy(to, sums, kWidth * sizeof(int32_t));
      } else {
        __builtin_memcpy(to, sums, columns_ * sizeof(int32_t));
      }
    }
  }

 private:
  int64_t channel(int64_t column) const {
    return (sink_.first_channel + first_column_ + column) & sink_.rounding->channel_mask;
  }

  Floats load(const float* parameters, int vector) const {
    return Floats::load_unaligned(parameters + channel(0) + vector * Simd::kLanes);
  }

  static Floats estimate_of(const int32_t* sums, Floats scales, Floats offsets) {
    return Simd::multiply_add(Simd::to_floats(Ints::load_unaligned(sums)), scales, offsets);
  }

  void write_bytes(const int32_t* sums, const int64_t* row_offsets, int64_t rows) const {
    const ByteRounding& rounding = *sink_.rounding;
    const typename Simd::Narrower narrower{rounding.zero_point, rounding.low, rounding.high};
    uint8_t* const codes = static_cast<uint8_t*>(sink_.data) + first_column_;
    const int64_t columns = columns_;
    Floats scales[kVectors], offsets[kVectors], distances[kVectors];
    unroll<kVectors>([&](int vector) {
      scales[vector] = load(rounding.estimate.scales, vector);
      offsets[vector] = load(rounding.estimate.offsets, vector);
      distances[vector] = Floats(0.0F);
    });
    for (int64_t row = 0; row < rows; ++row) {
      Ints rounded[kBlockVectors];
      unroll<kVectors>([&](int vector) {
        const Floats value = estimate_of(sums + row * kWidth + vector * Simd::kLanes,
                                         scales[vector], offsets[vector]);
        distances[vector] = Simd::max_distance(distances[vector], value);
        rounded[vector] = Simd::round_ties_to_even(value);
      });
      unroll<kBlockVectors>([&](int vector) { rounded[vector] = rounded[vector % kVectors]; });
      narrower.store(rounded, columns, codes + row_offsets[row]);
    }
    uint64_t doubtful = 0;
    unroll<kVectors>([&](int vector) {
      const uint64_t lanes =
          Simd::at_least(distances[vector], load(rounding.estimate.limits, vector));
      doubtful |= lanes << (vector * Simd::kLanes);
    });
    if (doubtful != 0) [[unlikely]] {
      settle(doubtful, sums, row_offsets, rows);
    }
  }

  // Looks for the close calls of the columns whose bits are set.
  [[gnu::noinline]] void settle(uint64_t doubtful, const int32_t* sums, const int64_t* row_offsets,
                                int64_t rows) const {
    const Estimate<float>& estimate = sink_.rounding->estimate;
    for (; doubtful != 0; doubtful &= doubtful - 1) {
      const int64_t column = __builtin_ctzll(doubtful);
      if (column >= columns_) return;
      const int64_t at = channel(column);
      for (int64_t row = 0; row < rows; ++row) {
        const int32_t sum = sums[row * kWidth + column];
        const Floats value = Simd::multiply_add(
            Simd::to_floats(Ints(sum)), Floats(estimate.scales[at]), Floats(estimate.offsets[at]));
        if (!Simd::at_least(Simd::max_distance(Floats(0.0F), value), Floats(estimate.limits[at]))) {
          continue;
        }
        const int64_t operand = sum;
        static_cast<uint8_t*>(sink_.data)[row_offsets[row] + first_column_ + column] =
            static_cast<uint8_t>(estimate.settler.code(estimate.settler.context, at, &operand));
      }
    }
  }

  Sink sink_;
  int64_t first_column_;
  int64_t columns_;
};

}  // namespace exactq::kernels
