#pragma once

#include "kernels/integer/convert.hpp"
#include "kernels/integer/fixed_point.hpp"
#include "kernels/integer/loops.hpp"
#include "kernels/kernels.hpp"

// Elementwise kernels that end in bytes, a block at a time.
namespace exactq::kernels {

static inline int64_t channel_of(const ByteRequantization& task, const ByteRounding& rounding,
                                 int64_t column) {
  return (task.first_channel + (task.has_one_channel ? 0 : column)) & rounding.channel_mask;
}

// One block of columns of a ByteRequantization, with its parameters in registers.
template <class Simd, ByteRequantization::Kind kKind>
class ByteBlock {
 public:
  using Ints = typename Simd::Ints;
  using Floats = typename Simd::Floats;
  static constexpr int kOperands = kKind == ByteRequantization::OneTerm ? 1 : 2;
  static constexpr int kTerms = kKind == ByteRequantization::TwoTerms ? 2 : 1;

  ByteBlock(const ByteRequantization& task, const ByteRounding& rounding, int64_t first_column)
      : rounder_(Ints(rounding.widest_margin), rounding.range) {
    const Estimate<float>& estimate = rounding.estimate;
    const int64_t channel = channel_of(task, rounding, first_column);
    unroll<kOperands>(
        [&](int i) { zero_points_[i] = Ints(static_cast<int32_t>(task.operands[i].zero_point)); });
    unroll<kBlockVectors>([&](int vector) {
      const auto load = [&](const float* channels) {
        return task.has_one_channel
                   ? Floats(channels[channel])
                   : Floats::load_unaligned(channels + channel + vector * Simd::kLanes);
      };
      offsets_[vector] = load(estimate.offsets);
      unroll<kTerms>(
          [&](int i) { scales_[i][vector] = load(estimate.scales + i * estimate.term_stride); });
    });
  }

  // Gives a bit for each close call.
  template <Ties kTies>
  [[gnu::always_inline]] uint64_t round(const uint8_t* const (&codes)[2],
                                        Ints (&fixed)[kBlockVectors]) const {
    Ints closest(-1);
    unroll<kBlockVectors>([&](int vector) {
      const auto operand = [&](int i) {
        return Simd::widen(codes[i] + vector * Simd::kLanes) - zero_points_[i];
      };
      Floats value = offsets_[vector];
      unroll<kTerms>([&](int i) {
        Ints term = operand(i);
        if constexpr (kKind == ByteRequantization::Product) term = term * operand(1);
        value = Simd::multiply_add(Simd::to_floats(term), scales_[i][vector], value);
      });
      fixed[vector] = rounder_.template sum<kTies>(value);
      closest = Simd::min_low_half(closest, fixed[vector]);
    });
    uint64_t close_calls = 0;
    if (kTies != Ties::Exact && rounder_.has_close_call(closest)) [[unlikely]] {
      unroll<kBlockVectors>([&](int vector) {
        close_calls |= rounder_.close_calls(fixed[vector]) << (vector * Simd::kLanes);
      });
    }
    return close_calls;
  }

 private:
  FixedPointRounder<Simd> rounder_;
  Ints zero_points_[kOperands];
  Floats offsets_[kBlockVectors];
  Floats scales_[kTerms][kBlockVectors];
};

[[gnu::noinline, gnu::cold]] static inline void settle_bytes(const ByteRequantization& task,
                                                             const ByteRounding& rounding,
                                                             int64_t row, int64_t first_column,
                                                             uint64_t close_calls) {
  for (; close_calls != 0; close_calls &= close_calls - 1) {
    const int64_t column = first_column + __builtin_ctzll(close_calls);
    if (column >= task.extent.columns) return;
    int64_t terms[2];
    unroll<2>([&](int i) {
      const Operand& operand = task.operands[i];
      terms[i] = static_cast<const uint8_t*>(operand.data)[row * operand.row_stride + column] -
                 operand.zero_point;
    });
    if (task.kind == ByteRequantization::Product) terms[0] *= terms[1];
    const Settler& settler = rounding.estimate.settler;
    static_cast<uint8_t*>(task.result.data)[row * task.result.row_stride + column] =
        static_cast<uint8_t>(
            settler.code(settler.context, channel_of(task, rounding, column), terms));
  }
}

// The columns from `begin` to `end` share the parameters of their first block.
template <class Simd, ByteRequantization::Kind kKind, Ties kTies>
static void requantize_strip(const ByteRequantization& task, const ByteRounding& rounding,
                             int64_t begin, int64_t end) {
  const ByteBlock<Simd, kKind> block(task, rounding, begin);
  // Copies, which a store of bytes cannot change.
  const ByteRange range = rounding.range;
  const Extent extent = task.extent;
  const Operand operands[2] = {task.operands[0], task.operands[1]};
  const Result result = task.result;
  uint8_t last_blocks[2][kBlock<Simd>] = {};
  for (int64_t row = 0; row < extent.rows; ++row) {
    for (int64_t column = begin; column < end; column += kBlock<Simd>) {
      const uint8_t* codes[2];
      unroll<2>([&](int i) {
        codes[i] =
            static_cast<const uint8_t*>(operands[i].data) + row * operands[i].row_stride + column;
      });
      if (end - column < kBlock<Simd>) [[unlikely]] {
        unroll<2>([&](int i) {
          const int64_t left =
              (extent.rows - 1 - row) * operands[i].row_stride + extent.columns - column;
          if (left >= kBlock<Simd>) return;
          __builtin_memcpy(last_blocks[i], codes[i], end - column);
          codes[i] = last_blocks[i];
        });
      }
      typename Simd::Ints fixed[kBlockVectors];
      const uint64_t close_calls = block.template round<kTies>(codes, fixed);
      store_codes<Simd>(fixed, range, end - column,
                        static_cast<uint8_t*>(result.data) + row * result.row_stride + column);
      if (close_calls != 0) settle_bytes(task, rounding, row, column, close_calls);
    }
  }
}

template <class Simd, Ties kTies>
static void requantize_strips(const ByteRequantization& task, const ByteRounding& rounding) {
  using enum ByteRequantization::Kind;
  const auto strip = task.kind == OneTerm    ? requantize_strip<Simd, OneTerm, kTies>
                     : task.kind == TwoTerms ? requantize_strip<Simd, TwoTerms, kTies>
                                             : requantize_strip<Simd, Product, kTies>;
  const int64_t columns = task.extent.columns;
  const int64_t width = rounding.channel_mask == 0 || task.has_one_channel ? columns : kBlock<Simd>;
  for (int64_t first = 0; first < columns; first += width) {
    strip(task, rounding, first, smaller(first + width, columns));
  }
}

template <class Simd>
static void requantize_bytes(const ByteRequantization& task, const ByteRounding& rounding) {
  // A few rows at a time, so that their cache lines last from one strip to the next.
  constexpr int64_t kRows = 32;
  const Ties ties = ties_of(rounding);
  const auto strips = ties == Ties::Exact     ? requantize_strips<Simd, Ties::Exact>
                      : ties == Ties::Bounded ? requantize_strips<Simd, Ties::Bounded>
                                              : requantize_strips<Simd, Ties::Clamped>;
  ByteRequantization band = task;
  for (int64_t row = 0; row < task.extent.rows; row += kRows) {
    band.extent.rows = smaller(kRows, task.extent.rows - row);
    band.result.data = static_cast<uint8_t*>(task.result.data) + row * task.result.row_stride;
    unroll<2>([&](int i) {
      const Operand& operand = task.operands[i];
      band.operands[i].data = static_cast<const uint8_t*>(operand.data) + row * operand.row_stride;
    });
    strips(band, rounding);
  }
}

// False if some value is NaN.
template <class Simd>
[[gnu::always_inline]] static inline bool divide_block(
    const float* block, float scale, ByteRange range, typename Simd::Ints (&fixed)[kBlockVectors]) {
  using Floats = typename Simd::Floats;
  const FixedPointRounder<Simd> rounder(typename Simd::Ints(0), range);
  for (int vector = 0; vector < kBlockVectors; ++vector) {
    const Floats quotient = Floats::load_unaligned(block + vector * Simd::kLanes) / Floats(scale);
    if (Simd::any(isnan(quotient))) return false;
    fixed[vector] = rounder.sum_of_whole(nearbyint(quotient));
  }
  return true;
}

// Most blocks need no division. The rounded quotient and the product with the reciprocal differ by
// three roundings of 2^-24, on a value that the clamp keeps below zero_point + 256.
template <class Simd>
static bool quantize(const float* values, int64_t count, float scale, ByteRange range,
                     uint8_t* codes) {
  using Ints = typename Simd::Ints;
  using Floats = typename Simd::Floats;
  const int32_t margin = 3 * (range.zero_point + 256) / 256 + 2;
  const FixedPointRounder<Simd> rounder(Ints(margin), range);
  const Floats reciprocal(kFixedOne / scale);
  const bool has_reciprocal = __builtin_fabsf(scale) > 0x1p-100F;
  float last_block[kBlock<Simd>] = {};
  for (int64_t first = 0; first < count; first += kBlock<Simd>) {
    const float* block = values + first;
    if (count - first < kBlock<Simd>) [[unlikely]] {
      __builtin_memcpy(last_block, block, (count - first) * sizeof(float));
      block = last_block;
    }
    Ints fixed[kBlockVectors];
    Ints closest(-1);
    Floats total(0.0F);
    unroll<kBlockVectors>([&](int vector) {
      const Floats value = Floats::load_unaligned(block + vector * Simd::kLanes);
      total = Simd::multiply_add(value, reciprocal, total);
      fixed[vector] = rounder.template sum<Ties::Clamped>(value * reciprocal);
      closest = Simd::min_low_half(closest, fixed[vector]);
    });
    if (!has_reciprocal || rounder.has_close_call(closest) || Simd::any(isnan(total)))
        [[unlikely]] {
      if (!divide_block<Simd>(block, scale, range, fixed)) return false;
    }
    store_codes<Simd>(fixed, range, count - first, codes + first);
  }
  return true;
}

template <class Simd>
static void look_up(const uint8_t* __restrict table, const uint8_t* codes, int64_t count,
                    uint8_t* __restrict entries) {
  using Bytes = typename Simd::template Batch<uint8_t>;
  const typename Simd::Table lookup{table};
  for (int64_t i = 0; i < count; i += Bytes::size) {
    Simd::store_first(lookup.at(Bytes::load_unaligned(codes + i)), count - i, entries + i);
  }
}

// No ISA gathers bytes, so only the positions are worked out on vectors.
static inline void look_up_pairs(const PairTable& table, const uint8_t* first,
                                 const uint8_t* second, int64_t count,
                                 uint8_t* __restrict entries) {
  const PairTable pairs = table;
  alignas(64) uint16_t positions[kChunk];
  for (int64_t done = 0; done < count; done += kChunk) {
    const int64_t length = smaller(kChunk, count - done);
    for (int64_t i = 0; i < length; ++i) {
      positions[i] = static_cast<uint16_t>(first[done + i] * pairs.row_length + second[done + i] -
                                           pairs.origin);
    }
#pragma GCC unroll 8
    for (int64_t i = 0; i < length; ++i) entries[done + i] = pairs.entries[positions[i]];
  }
}

}  // namespace exactq::kernels
