#pragma once

#include "kernels/integer/loops.hpp"
#include "kernels/real/wide.hpp"

// The product of float32 values and quantized weights, to about 80 bits, on the dot product of
// bytes. Each block of a row becomes 32-bit integers on a unit of its own, whose four bytes are the
// slices. The few values that have bits below the unit leave those over. u is 2^-53.
namespace exactq::kernels::real {

// The largest magnitude in a block, as its bits. Those of NaN are above those of infinity.
template <class V>
EXACTQ_INLINE uint32_t top_bits(const float* values, int64_t count) {
  Pack<uint32_t, V> top{};
  const auto larger = [](Pack<uint32_t, V> a, Pack<uint32_t, V> b) { return a < b ? b : a; };
  for_each_vector_rolled<V>(count, [&](int64_t at, int64_t lanes) EXACTQ_INLINE_LAMBDA {
    top = larger(top, bits_as<uint32_t>(abs(load<V>(values + at, lanes))));
  });
  return __builtin_bit_cast(uint32_t, across_lanes(__builtin_bit_cast(V, top), [&](V a, V b) {
                              return __builtin_bit_cast(
                                  V, larger(bits_as<uint32_t>(a), bits_as<uint32_t>(b)));
                            }));
}

// Writes the slices of a block's integers plus 2^31. They are truncated, so a leftover is a float32
// with the sign of its value. The unit is a power of two from 2^-126 on, so scaling is exact unless
// it underflows, and then the integer is 0.
template <class V>
EXACTQ_INLINE void slice_block(const float* values, int64_t count, int64_t index, int64_t pitch,
                               SlicedRow& row) {
  const auto unit = static_cast<float>(row.blocks[index].unit);
  const V inverse(__builtin_bit_cast(float, (254U << 23) - __builtin_bit_cast(uint32_t, unit)));
  uint8_t* const slices = row.slices + index * SlicedRow::kSlices * pitch;
  for_each_vector_rolled<V>(count, [&](int64_t at, int64_t lanes) EXACTQ_INLINE_LAMBDA {
    const V x = load<V>(values + at, lanes);
    const auto whole = convert<int32_t, V>(bits_as<float>(x * inverse));
    const auto biased = __builtin_bit_cast(Pack<uint32_t, V>, whole) ^ 0x80000000U;
    unroll<SlicedRow::kSlices>([&](int slice) {
      store_pack<V>(convert<uint8_t, V>(biased >> 8 * slice), slices + slice * pitch + at,
                    kLanes<V>);
    });
    const V rest = x - __builtin_bit_cast(V, convert<float, V>(whole)) * V(unit);
    float rests[kLanes<V> + 1]{};
    store(rest, rests);
    // The first is written even if there is none, which saves a branch that nothing predicts.
    uint32_t set = lane_bits<V>(!(rest == V(0)), lanes);
    do {
      const int lane = __builtin_ctz(set | 1U << kLanes<V>);
      row.leftovers[row.leftover_count] = {static_cast<int32_t>(index),
                                           static_cast<int32_t>(at + lane), rests[lane]};
      row.leftover_count += set != 0 ? 1 : 0;
      set &= set - 1;
    } while (set != 0);
  });
}

// The sum of the integers.
template <class V>
EXACTQ_INLINE double sum_of_slices(const uint8_t* slices, int64_t pitch, int64_t count) {
  int64_t total = -(count << 31);
  for (int slice = 0; slice < SlicedRow::kSlices; ++slice) {
    int32_t sum = 0;
    for (int64_t i = 0; i < count; ++i) sum += slices[slice * pitch + i];
    total += int64_t{sum} << 8 * slice;
  }
  return static_cast<double>(total);
}

template <class V>
bool slice_row(const float* values, const BlockedWeights& shared_weights, SlicedRow& shared_row) {
  // Stores of bytes could alias the originals.
  const BlockedWeights weights = shared_weights;
  SlicedRow row = shared_row;
  const int64_t pitch = SlicedRow::pitch_for(weights.block);
  const auto count_of = [&](int64_t index) {
    return smaller(weights.block, weights.depth - index * weights.block);
  };
  double tops = 0;
  for (int64_t index = 0; index < weights.blocks; ++index) {
    const uint32_t top = top_bits<V>(values + index * weights.block, count_of(index));
    const uint32_t exponent = top >> 23;
    row.blocks[index].unit = __builtin_bit_cast(float, (exponent > 31 ? exponent - 30 : 1) << 23);
    tops += __builtin_bit_cast(float, top);
  }
  if (!(tops < kInfinity)) return false;
  row.magnitude = tops * static_cast<double>(weights.block);
  row.leftover_count = 0;
  for (int64_t index = 0; index < weights.blocks; ++index) {
    slice_block<V>(values + index * weights.block, count_of(index), index, pitch, row);
    if (weights.offsets == nullptr) continue;
    row.blocks[index].sum =
        row.blocks[index].unit *
        sum_of_slices<V>(row.slices + index * SlicedRow::kSlices * pitch, pitch, count_of(index));
  }
  shared_row = row;
  return true;
}

template <class Floats>
inline constexpr int kPanelVectors = kIsAvx512<Floats> ? 4 : 2;
template <class Floats>
inline constexpr int64_t kPanelColumns = kPanelVectors<Floats> * kLanes<Floats>;

// One row times the first vectors of one panel. Let m bound the sum of all terms' magnitudes, the
// bias included. (1) A block's sum of integers times codes is below 2^48, so it is exact in double,
// in its unit.
//     So is a leftover times a code. With their scales, those are the n terms of the result.
// (2) The head starts at 4m, and so stays within a factor of two of itself. The difference that a
//     term makes to it is then exact (Sterbenz), and leaves a residual of at most 5.1 u m.
// (3) Rounding the residuals and summing them in the tail is off by at most 5.2 u^2 m n (n + 3)
// / 2. No value is near underflow or overflow, since all are made of two float32 and small
// integers.
template <class Simd, class Floats, class V, int kVectors, bool kHasOffsets>
class SlicedMultiplier {
  static constexpr int64_t kColumns = kPanelColumns<Floats>;
  static constexpr int kParts = kVectors * kLanes<Floats> / kLanes<V>;
  using Ints = typename Simd::Ints;

 public:
  [[gnu::noinline]] static void run(const SlicedRow& row, const BlockedWeights& weights,
                                    int64_t panel, WideBuffer out) {
    const int64_t quads = (weights.block + 3) / 4;
    const int64_t pitch = SlicedRow::pitch_for(weights.block);
    const auto start_of = [&](int part) EXACTQ_INLINE_LAMBDA {
      const int64_t column = panel * kColumns + part * kLanes<V>;
      return V(4.001) * multiply_add(V(row.magnitude), load<V>(weights.largest + column),
                                     abs(load<V>(weights.biases + column)));
    };
    const auto block_at = [&](int64_t index) EXACTQ_INLINE_LAMBDA {
      const int64_t at = (panel * weights.blocks + index) * kColumns;
      return Block{weights.codes + at * quads * 4, weights.starts + at, weights.scales + at,
                   kHasOffsets ? weights.offsets + at : nullptr};
    };
    SlicedMultiplier sums;
    unroll<kParts>([&](int part) {
      sums.heads_[part] = start_of(part);
      sums.tails_[part] = V(0);
      sums.add(part, load<V>(weights.biases + panel * kColumns + part * kLanes<V>), V(1));
    });
    // The integers of many blocks come first, since both kinds of sum need all the registers.
    for (int64_t first = 0; first < weights.blocks; first += kBlocksAtOnce) {
      const int64_t count = smaller(kBlocksAtOnce, weights.blocks - first);
      PairSums pairs[kBlocksAtOnce];
      for (int64_t i = 0; i < count; ++i) {
        sum_pairs(row.slices + (first + i) * SlicedRow::kSlices * pitch, pitch, block_at(first + i),
                  quads, pairs[i]);
      }
      for (int64_t i = 0; i < count; ++i)
        sums.add_pairs(pairs[i], row.blocks[first + i], block_at(first + i));
    }
    for (int64_t i = 0; i < row.leftover_count; ++i) {
      sums.add_leftover(row.leftovers[i], block_at(row.leftovers[i].block));
    }
    const auto terms = static_cast<double>(1 + weights.blocks + row.leftover_count);
    const V error(0x1p-106 * terms * (terms + 3));
    unroll<kParts>([&](int part) {
      const V start = start_of(part);
      store_wide(gathered<V>({sums.heads_[part] - start, sums.tails_[part], start * error}), out,
                 part * kLanes<V>, kLanes<V>);
    });
  }

 private:
  static constexpr int64_t kBlocksAtOnce = 16;
  struct Block {
    const int8_t* codes;
    const int32_t* starts;
    const double* scales;
    const double* offsets;
  };
  // Of the two lower slices, and of the two upper ones.
  struct alignas(64) PairSums {
    int32_t of[2][kVectors * kLanes<Floats>];
  };

  EXACTQ_INLINE static Ints times_256(Ints x) {
    return __builtin_bit_cast(Ints, __builtin_bit_cast(Pack<uint32_t, Floats>, x) << 8);
  }

  EXACTQ_INLINE void add(int part, V value, V scale) {
    const V head = fused(value, scale, heads_[part]);
    tails_[part] += fused(value, scale, heads_[part] - head);
    heads_[part] = head;
  }

  // Two slices share a sum, which stays below 2^16 * 2^7 * kMaxBlock. The start of the top one
  // takes the 2^31 out again.
  EXACTQ_INLINE static void sum_pairs(const uint8_t* slices, int64_t pitch, Block block,
                                      int64_t quads, PairSums& pairs) {
    constexpr int kSlices = SlicedRow::kSlices;
    Ints sums[kSlices][kVectors];
    unroll<kSlices * kVectors>([&](int i) {
      sums[i % kSlices][i / kSlices] =
          i % kSlices + 1 < kSlices
              ? Ints(0)
              : Ints::load_unaligned(block.starts + i / kSlices * kLanes<Floats>);
    });
    int64_t quad = 0;
    do {
      typename Simd::Quads codes[kVectors];
      unroll<kVectors>([&](int i) {
        codes[i] =
            Simd::load_weight_quads(block.codes + 4 * (quad * kColumns + i * kLanes<Floats>));
      });
      unroll<kSlices>([&](int slice) {
        int32_t word = 0;
        __builtin_memcpy(&word, slices + slice * pitch + 4 * quad, sizeof word);
        const auto bytes = Simd::code_quads(Ints(word));
        unroll<kVectors>(
            [&](int i) { sums[slice][i] = Simd::dot(sums[slice][i], bytes, codes[i]); });
      });
    } while (++quad < quads);
    unroll<2 * kVectors>([&](int i) {
      const int low = i % 2 * 2;
      (sums[low][i / 2] + times_256(sums[low + 1][i / 2]))
          .store_unaligned(pairs.of[i % 2] + i / 2 * kLanes<Floats>);
    });
  }

  EXACTQ_INLINE void add_pairs(const PairSums& pairs, SlicedRow::Block sliced, Block block) {
    const V unit(sliced.unit);
    const V high_unit(sliced.unit * 0x1p16);
    unroll<kParts>([&](int part) {
      const auto pair = [&](int which) { return load<V>(pairs.of[which] + part * kLanes<V>); };
      V value = multiply_add(pair(1), high_unit, pair(0) * unit);
      if constexpr (kHasOffsets)
        value = multiply_add(load<V>(block.offsets + part * kLanes<V>), V(sliced.sum), value);
      add(part, value, load<V>(block.scales + part * kLanes<V>));
    });
  }

  EXACTQ_INLINE void add_leftover(SlicedRow::Leftover leftover, Block block) {
    const int8_t* const quads = block.codes + leftover.position / 4 * 4 * kColumns;
    const int above = 24 - 8 * (leftover.position % 4);
    unroll<kParts>([&](int part) EXACTQ_INLINE_LAMBDA {
      Pack<uint32_t, V> words;
      __builtin_memcpy(&words, quads + part * sizeof words, sizeof words);
      V code = __builtin_bit_cast(
          V, convert<double, V>(__builtin_bit_cast(Pack<int32_t, V>, words << above) >> 24));
      if constexpr (kHasOffsets) code += load<V>(block.offsets + part * kLanes<V>);
      add(part, code * V(leftover.value), load<V>(block.scales + part * kLanes<V>));
    });
  }

  V heads_[kParts];
  V tails_[kParts];
};

template <class Simd, class Floats, class V>
void multiply_sliced(const SlicedRow& row, const BlockedWeights& weights, int64_t panel,
                     int64_t columns, WideBuffer out) {
  constexpr int kAll = kPanelVectors<Floats>;
  const auto run = weights.offsets != nullptr ? SlicedMultiplier<Simd, Floats, V, kAll, true>::run
                   : columns <= kLanes<Floats>
                       ? SlicedMultiplier<Simd, Floats, V, 1, false>::run
                       : SlicedMultiplier<Simd, Floats, V, kAll, false>::run;
  run(row, weights, panel, out);
}

}  // namespace exactq::kernels::real
