#pragma once

#include "kernels/integer/row_writers.hpp"

// Depthwise convolution with a small square window, which slides down each column of an image.
// A row of the window is interleaved once, and serves every sum that it is a part of.
namespace exactq::kernels {

template <int kSize>
inline constexpr int kQuadsAcross = (kSize + kQuad - 1) / kQuad;

// The codes under a window that slides down, a row at a time.
template <class Simd, int kSize>
class WindowRows {
 public:
  using Ints = typename Simd::Ints;
  using Row = Ints[kQuadsAcross<kSize>][kBlockVectors];

  // `padding` is a block of its code.
  WindowRows(const Band& band, int64_t left, const uint8_t* padding)
      : y_(band.top), height_(band.height), padding_(padding) {
    const int64_t first_row = smaller(y_ < 0 ? 0 : y_, height_ - 1);
    unroll<kSize>([&](int tap) {
      const bool is_inside = contains(band.width, left + tap);
      const int64_t pixel = first_row * band.width + left + tap;
      taps_[tap] = is_inside ? band.codes + pixel * band.channels : padding;
      steps_[tap] = is_inside ? band.width * band.channels : 0;
    });
  }

  [[gnu::always_inline]] void read(Row& row) {
    if (!contains(height_, y_++)) [[unlikely]] {
      const Ints padding = Ints::load_unaligned(reinterpret_cast<const int32_t*>(padding_));
      unroll<kQuadsAcross<kSize>>(
          [&](int quad) { unroll<kBlockVectors>([&](int i) { row[quad][i] = padding; }); });
      return;
    }
    Simd::interleave({taps_[0], taps_[1], taps_[2], taps_[smaller(kSize, kQuad) - 1]}, row[0]);
    if constexpr (kSize > kQuad) {
      static_assert(kSize == kQuad + 1);
      unroll<kBlockVectors>(
          [&](int i) { row[1][i] = Simd::widen(taps_[kQuad] + i * Simd::kLanes); });
    }
    unroll<kSize>([&](int tap) { taps_[tap] += steps_[tap]; });
  }

 private:
  static bool contains(int64_t size, int64_t position) {
    return static_cast<uint64_t>(position) < static_cast<uint64_t>(size);
  }

  const uint8_t* taps_[kSize];
  int64_t steps_[kSize];
  int64_t y_;
  int64_t height_;
  const uint8_t* padding_;
};

// The sums of the windows that the rows so far have begun and not passed.
template <class Simd, int kVectors, int kSize, int kStride>
class OpenSums {
 public:
  using Ints = typename Simd::Ints;
  using Row = Ints[kVectors];

  template <class Writer>
  OpenSums(const int8_t* panel, const int32_t* initial, const Writer& writer) {
    start_row<Simd>(writer, initial, initial_);
    unroll<kSize * kQuads>([&](int quad) {
      unroll<kVectors>([&](int i) {
        weights_[quad][i] =
            Simd::load_weight_quads(panel + (quad * kBlock<Simd> + i * Simd::kLanes) * kQuad);
      });
      Simd::deal(weights_[quad]);
    });
  }

  // Reads all but the last stride of the first window.
  [[gnu::always_inline]] void begin(WindowRows<Simd, kSize>& rows) {
    unroll<kCount * kVectors>(
        [&](int k) { sums_[k / kVectors][k % kVectors] = initial_[k % kVectors]; });
    add<0>(rows);
    unroll<kCount - 2>([&](int) { next(rows); });
  }

  // Reads up to the first row of a new window, which is the last of the oldest, and gives that one.
  [[gnu::always_inline]] Row& next(WindowRows<Simd, kSize>& rows) {
    if constexpr (kStride == 2) add<1>(rows);
    unroll<kCount * kVectors>([&](int k) {
      const int age = kCount - 1 - k / kVectors, i = k % kVectors;
      sums_[age][i] = age == 0 ? initial_[i] : sums_[age - 1][i];
    });
    add<0>(rows);
    return sums_[kCount - 1];
  }

 private:
  static constexpr int kQuads = kQuadsAcross<kSize>;
  static constexpr int kCount = (kSize + kStride - 1) / kStride;

  template <int kPhase>
  [[gnu::always_inline]] void add(WindowRows<Simd, kSize>& rows) {
    typename WindowRows<Simd, kSize>::Row codes;
    rows.read(codes);
    unroll<kCount * kQuads * kVectors>([&](int k) {
      const int age = kCount - 1 - k / kVectors / kQuads, quad = k / kVectors % kQuads,
                i = k % kVectors;
      const int tap = age * kStride + kPhase;
      if (tap >= kSize) return;
      sums_[age][i] = Simd::dot(sums_[age][i], Simd::code_quads(codes[quad][i]),
                                weights_[tap * kQuads + quad][i]);
    });
  }

  typename Simd::Quads weights_[kSize * kQuads][kVectors];
  Row initial_;
  Row sums_[kCount];  // By how many strides ago their window began.
};

// Up to a block of channels, and where their results go.
struct Block {
  const int8_t* weights;
  const int32_t* initial;
  int64_t pixel_stride;
  const int32_t* weight_offsets = nullptr;
  const int32_t* code_sums = nullptr;  // With offsets: for each row of a band that is one wide.
};

template <class Simd, int kVectors, int kSize, int kStride, class Writer>
[[gnu::noinline, gnu::flatten]] static void slide(const Band& shared_band,
                                                  const Block& shared_block, int64_t origin,
                                                  int64_t row_stride, const Writer& shared_writer) {
  using Ints = typename Simd::Ints;
  // Copies, which a store of bytes cannot change.
  const Band band = shared_band;
  const Block block = shared_block;
  const Writer writer = shared_writer;

  alignas(64) uint8_t padding[kBlock<Simd>];
  __builtin_memset(padding, band.padding, sizeof padding);
  OpenSums<Simd, kVectors, kSize, kStride> sums(block.weights, block.initial, writer);
  for (int64_t x = 0; x < band.across; ++x) {
    writer.reserve(band.down);
    WindowRows<Simd, kSize> rows(band, band.left + x * kStride, padding);
    sums.begin(rows);
#pragma GCC unroll 1
    for (int64_t y = 0; y < band.down; ++y) {
      auto& whole = sums.next(rows);
      if (block.weight_offsets != nullptr) [[unlikely]] {
        Ints code_sums[kVectors];
        load_row<Simd>(block.code_sums + y * kBlock<Simd>, code_sums);
        add_weight_offsets<Simd>(block.weight_offsets, whole, [&](int i) { return code_sums[i]; });
      }
      writer.write(whole, origin + y * row_stride + x * block.pixel_stride);
    }
  }
}

template <class Simd, int kVectors, int kSize, int kStride>
static void slide_block(Band band, const Product& product, int64_t first_channel) {
  const auto run = [](const auto&... arguments) {
    slide<Simd, kVectors, kSize, kStride>(arguments...);
  };
  band.codes += first_channel;
  const int64_t row_stride = band.across * band.channels;
  Block block{product.weights + first_channel * kSize * kQuadsAcross<kSize> * kQuad,
              product.initial + first_channel, band.channels};
  with_writer<Simd, kVectors>(product.sink, first_channel, band.channels, [&](const auto& writer) {
    if (product.weight_offsets == nullptr) return run(band, block, 0, row_stride, writer);

    alignas(64) int32_t code_sums[kMaxBand * kBlock<Simd>];
    alignas(64) const int32_t zeros[kBlock<Simd>] = {};
    const SumWriter<Simd, kVectors> to_code_sums({{code_sums}, 0, kBlock<Simd>}, nullptr);
    block.weight_offsets = product.weight_offsets + first_channel;
    block.code_sums = code_sums;
    Band column = band;
    column.across = 1;
    for (int64_t x = 0; x < band.across; ++x, column.left += kStride) {
      run(column, Block{product.ones, zeros, 0}, 0, kBlock<Simd>, to_code_sums);
      run(column, block, x * band.channels, row_stride, writer);
    }
  });
}

template <class Simd, int kSize, int kStride>
static void slide_blocks(const Band& band, const Product& product) {
  // Dealing pays if only codes pass through memory. A fifth tap is widened in the natural order.
  auto wide = slide_block<Simd, kBlockVectors, kSize, kStride>;
  if constexpr (kSize < kQuad) {
    if (product.sink.rounding != nullptr && product.weight_offsets == nullptr) {
      wide = slide_block<typename Simd::Dealt, kBlockVectors, kSize, kStride>;
    }
  }
  const auto narrow = slide_block<Simd, kBlockVectors / 2, kSize, kStride>;
  for (int64_t channel = 0; channel < band.channels; channel += kBlock<Simd>) {
    prefetch_block<Simd>(product, channel + kBlock<Simd>);
    constexpr int64_t kPanelBytes = kBlock<Simd> * kSize * kQuadsAcross<kSize> * kQuad;
    for (int64_t i = 0; i < kPanelBytes; i += kCacheLine)
      __builtin_prefetch(product.weights + (channel / kBlock<Simd> + 1) * kPanelBytes + i);
    (band.channels - channel > kBlock<Simd> / 2 ? wide : narrow)(band, product, channel);
  }
}

template <class Simd>
static void slide_depthwise(const Band& band, const Product& product) {
  const auto slide = band.size == 3
                         ? (band.stride == 1 ? slide_blocks<Simd, 3, 1> : slide_blocks<Simd, 3, 2>)
                         : (band.stride == 1 ? slide_blocks<Simd, 5, 1> : slide_blocks<Simd, 5, 2>);
  slide(band, product);
}

}  // namespace exactq::kernels
