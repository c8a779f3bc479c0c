#pragma once

#include "kernels/integer/fixed_point.hpp"
#include "kernels/integer/loops.hpp"
#include "kernels/kernels.hpp"

// The end of a product: from a tile of int32 sums to its sink.
namespace exactq::kernels {

// Writes tiles that are kVectors wide to the columns from `first_column` on.
template <class Simd, int kVectors>
class TileWriter {
 public:
  using Ints = typename Simd::Ints;
  using Floats = typename Simd::Floats;
  static constexpr int64_t kWidth = int64_t{kVectors} * Simd::kLanes;

  TileWriter(const Sink& sink, int64_t first_column, int64_t columns)
      : sink_(sink), first_column_(first_column), columns_(smaller(columns, kWidth)) {}

  void write(const int32_t* sums, int64_t first_row, int64_t rows) const {
    if (sink_.rounding != nullptr) {
      return with_ties(*sink_.rounding,
                       [&]<Ties kTies> { write_bytes<kTies>(sums, sink_.rows + first_row, rows); });
    }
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

  using Rounder = FixedPointRounder<Simd>;

  template <Ties kTies>
  void write_bytes(const int32_t* sums, const int64_t* row_offsets, int64_t rows) const {
    const ByteRounding& rounding = *sink_.rounding;
    const ByteRange range = rounding.range;
    uint8_t* const codes = static_cast<uint8_t*>(sink_.data) + first_column_;
    const int64_t columns = columns_;
    Floats scales[kVectors], offsets[kVectors];
    Rounder rounders[kVectors];
    Ints closest[kVectors];
    unroll<kVectors>([&](int vector) {
      const int64_t at = channel(0) + vector * Simd::kLanes;
      scales[vector] = Floats::load_unaligned(rounding.estimate.scales + at);
      offsets[vector] = Floats::load_unaligned(rounding.estimate.offsets + at);
      rounders[vector] = Rounder(Ints::load_unaligned(rounding.margins + at), range);
      closest[vector] = Ints(-1);
    });
    for (int64_t row = 0; row < rows; ++row) {
      Ints fixed[kBlockVectors];
      unroll<kVectors>([&](int vector) {
        const Ints sum = Ints::load_unaligned(sums + row * kWidth + vector * Simd::kLanes);
        fixed[vector] = rounders[vector].template sum<kTies>(
            Simd::multiply_add(Simd::to_floats(sum), scales[vector], offsets[vector]));
        closest[vector] = Simd::min_low_half(closest[vector], fixed[vector]);
      });
      unroll<kBlockVectors>([&](int vector) { fixed[vector] = fixed[vector % kVectors]; });
      Simd::store_high_halves(fixed, range.low, range.high, columns, codes + row_offsets[row]);
    }
    if constexpr (kTies == Ties::Exact) return;
    uint64_t doubtful = 0;
    unroll<kVectors>([&](int vector) {
      doubtful |= rounders[vector].close_calls(closest[vector]) << (vector * Simd::kLanes);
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
      const Rounder rounder(Ints(sink_.rounding->margins[at]), sink_.rounding->range);
      for (int64_t row = 0; row < rows; ++row) {
        const int32_t sum = sums[row * kWidth + column];
        const Floats value = Simd::multiply_add(
            Simd::to_floats(Ints(sum)), Floats(estimate.scales[at]), Floats(estimate.offsets[at]));
        if (rounder.close_calls(rounder.template sum<Ties::Clamped>(value)) == 0) continue;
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
