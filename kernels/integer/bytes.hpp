#pragma once

#include "kernels/integer/loops.hpp"
#include "kernels/kernels.hpp"

// Elementwise kernels that end in bytes, a block at a time.
namespace exactq::kernels {

// One row of a ByteRequantization. It tests the estimate before clamping, as TileWriter does.
template <class Simd, ByteRequantization::Kind kKind>
class ByteRow {
 public:
  ByteRow(const ByteRequantization& task, const ByteRounding& rounding, int64_t row)
      : rounding_(rounding),
        first_channel_(task.first_channel),
        columns_(task.extent.columns),
        codes_(static_cast<uint8_t*>(task.result.data) + row * task.result.row_stride) {
    unroll<kOperands>([&](int i) {
      const Operand& operand = task.operands[i];
      operands_[i] = static_cast<const uint8_t*>(operand.data) + row * operand.row_stride;
      zero_points_[i] = static_cast<int32_t>(operand.zero_point);
    });
  }

  [[gnu::always_inline]] void run() const {
    const typename Simd::Narrower narrower{rounding_.zero_point, rounding_.low, rounding_.high};
    for (int64_t first = 0; first < columns_; first += kBlock<Simd>) {
      Ints rounded[kBlockVectors];
      uint64_t close_calls = 0;
      unroll<kBlockVectors>([&](int vector) {
        const int64_t column = first + vector * Simd::kLanes;
        const Floats value = estimate(column);
        const uint64_t lanes = Simd::at_least(Simd::max_distance(Floats(0.0F), value),
                                              parameter(rounding_.estimate.limits, column));
        close_calls |= lanes << (vector * Simd::kLanes);
        rounded[vector] = Simd::round_ties_to_even(value);
      });
      narrower.store(rounded, columns_ - first, codes_ + first);
      for (; close_calls != 0; close_calls &= close_calls - 1) [[unlikely]] {
        const int64_t column = first + __builtin_ctzll(close_calls);
        if (column < columns_) settle(column);
      }
    }
  }

 private:
  using Ints = typename Simd::Ints;
  using Floats = typename Simd::Floats;
  static constexpr int kOperands = kKind == ByteRequantization::OneTerm ? 1 : 2;

  int64_t channel(int64_t column) const {
    return (first_channel_ + column) & rounding_.channel_mask;
  }

  Floats parameter(const float* channels, int64_t column) const {
    return Floats::load_unaligned(channels + channel(column));
  }

  [[gnu::always_inline]] Floats estimate(int64_t column) const {
    const Estimate<float>& estimate = rounding_.estimate;
    const auto operand = [&](int i) {
      return Simd::widen(operands_[i] + column) - Ints(zero_points_[i]);
    };
    Ints first = operand(0);
    if constexpr (kKind == ByteRequantization::Product) first = first * operand(1);
    const Floats sum =
        Simd::multiply_add(Simd::to_floats(first), parameter(estimate.scales, column),
                           parameter(estimate.offsets, column));
    if constexpr (kKind != ByteRequantization::TwoTerms) return sum;
    return Simd::multiply_add(Simd::to_floats(operand(1)),
                              parameter(estimate.scales + estimate.term_stride, column), sum);
  }

  [[gnu::always_inline]] void settle(int64_t column) const {
    int64_t terms[2] = {};
    unroll<kOperands>([&](int i) { terms[i] = operands_[i][column] - zero_points_[i]; });
    if constexpr (kKind == ByteRequantization::Product) terms[0] *= terms[1];
    const Settler& settler = rounding_.estimate.settler;
    codes_[column] = static_cast<uint8_t>(settler.code(settler.context, channel(column), terms));
  }

  ByteRounding rounding_;
  int64_t first_channel_;
  int64_t columns_;
  uint8_t* codes_;
  const uint8_t* operands_[2] = {};
  int32_t zero_points_[2] = {};
};

template <class Simd>
static void requantize_bytes(const ByteRequantization& task, const ByteRounding& rounding) {
  using enum ByteRequantization::Kind;
  for (int64_t row = 0; row < task.extent.rows; ++row) {
    if (task.kind == OneTerm) {
      ByteRow<Simd, OneTerm>(task, rounding, row).run();
    } else if (task.kind == TwoTerms) {
      ByteRow<Simd, TwoTerms>(task, rounding, row).run();
    } else {
      ByteRow<Simd, Product>(task, rounding, row).run();
    }
  }
}

template <class Simd>
static bool quantize(const float* values, int64_t count, const Quantization& quantization,
                     uint8_t* codes) {
  using Floats = typename Simd::Floats;
  const typename Simd::Narrower narrower{quantization.zero_point, quantization.low,
                                         quantization.high};
  const Floats scale(quantization.scale);
  const auto saturated = static_cast<float>(kByteEstimateLimit);
  float last_block[kBlock<Simd>] = {};
  for (int64_t first = 0; first < count; first += kBlock<Simd>) {
    const float* block = values + first;
    if (count - first < kBlock<Simd>) {
      __builtin_memcpy(last_block, block, (count - first) * sizeof(float));
      block = last_block;
    }
    typename Simd::Ints rounded[kBlockVectors];
    for (int vector = 0; vector < kBlockVectors; ++vector) {
      const Floats quotient = Floats::load_unaligned(block + vector * Simd::kLanes) / scale;
      if (Simd::any(isnan(quotient))) return false;
      rounded[vector] =
          Simd::round_ties_to_even(min(max(quotient, Floats(-saturated)), Floats(saturated)));
    }
    narrower.store(rounded, count - first, codes + first);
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

}  // namespace exactq::kernels
