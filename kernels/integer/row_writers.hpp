#pragma once

#include "kernels/integer/fixed_point.hpp"
#include "kernels/integer/loops.hpp"
#include "kernels/kernels.hpp"

// The end of a product: from a row of sums in registers to some columns of its sink.
//
// A writer is a value, so that it can stay in registers too. It has these members:
// - start(sums): adds what else the sums must start from;
// - reserve(rows): comes before every so many writes, at most kMaxBand;
// - write(sums, offset): for the row at this offset in the sink. It calls no function, which would
//   empty the registers.
namespace exactq::kernels {

// Some columns of a sink.
struct Columns {
  Sink sink;
  int64_t first;
  int64_t count;

  [[gnu::always_inline]] int64_t channel(int64_t column) const {
    return (sink.first_channel + first + column) & sink.rounding->channel_mask;
  }
};

template <class Simd, int kVectors, class T, class Batch>
[[gnu::always_inline]] static inline void load_row(const T* from, Batch (&row)[kVectors]) {
  unroll<kVectors>([&](int i) { row[i] = Batch::load_unaligned(from + i * Simd::kLanes); });
  Simd::deal(row);
}

template <class Simd, int kVectors>
[[gnu::always_inline]] static inline void store_row(const typename Simd::Ints (&row)[kVectors],
                                                    int32_t* to) {
  typename Simd::Ints natural[kVectors];
  unroll<kVectors>([&](int i) { natural[i] = row[i]; });
  Simd::deal(natural);
  unroll<kVectors>([&](int i) { natural[i].store_unaligned(to + i * Simd::kLanes); });
}

// Rows whose sums wait in memory for `finish(sums, offset)`.
template <class Simd, int kVectors>
class Backlog {
 public:
  using Finish = void (*)(const Columns&, const int32_t* sums, int64_t offset);

  Backlog(const Columns& columns, Finish finish) : columns_(columns), finish_(finish) {}
  Backlog(const Backlog&) = delete;
  Backlog& operator=(const Backlog&) = delete;
  ~Backlog() { reserve(kCapacity); }

  void reserve(int64_t rows) {
    if (count_ + rows > kCapacity) [[unlikely]] {
      finish_all();
    }
  }

  [[gnu::always_inline]] void add(const typename Simd::Ints (&sums)[kVectors], int64_t offset) {
    store_row<Simd>(sums, sums_[count_]);
    offsets_[count_++] = offset;
  }

 private:
  static constexpr int64_t kCapacity = kMaxBand + 8;

  [[gnu::noinline]] void finish_all() {
    for (int64_t row = 0; row < count_; ++row) finish_(columns_, sums_[row], offsets_[row]);
    count_ = 0;
  }

  alignas(64) int32_t sums_[kCapacity][kVectors * Simd::kLanes];
  int64_t offsets_[kCapacity];
  int64_t count_ = 0;
  const Columns& columns_;
  Finish finish_;
};

// Writes the sums as they are.
template <class Simd, int kVectors>
class SumWriter {
 public:
  using Ints = typename Simd::Ints;

  SumWriter(const Columns& columns, Backlog<Simd, kVectors>* partial_rows)
      : sums_(static_cast<int32_t*>(columns.sink.data) + columns.first),
        partial_rows_(columns.count == int64_t{kVectors} * Simd::kLanes ? nullptr : partial_rows) {}

  static void start(Ints (& /*sums*/)[kVectors]) {}

  void reserve(int64_t rows) const {
    if (partial_rows_ != nullptr) partial_rows_->reserve(rows);
  }

  [[gnu::always_inline]] void write(const Ints (&sums)[kVectors], int64_t offset) const {
    if (partial_rows_ != nullptr) return partial_rows_->add(sums, offset);
    store_row<Simd>(sums, sums_ + offset);
  }

  static void finish(const Columns& columns, const int32_t* sums, int64_t offset) {
    __builtin_memcpy(static_cast<int32_t*>(columns.sink.data) + columns.first + offset, sums,
                     columns.count * sizeof(int32_t));
  }

 private:
  int32_t* sums_;
  Backlog<Simd, kVectors>* partial_rows_;
};

// Writes codes by a Fit.
template <class Simd, int kVectors>
class FittedWriter {
 public:
  using Ints = typename Simd::Ints;
  using Floats = typename Simd::Floats;

  static bool suits(const Columns& columns) {
    const Fit* const fit = columns.sink.fit;
    return fit != nullptr && fit->misfits_before[columns.channel(0)] ==
                                 fit->misfits_before[columns.channel(columns.count - 1) + 1];
  }

  explicit FittedWriter(const Columns& columns)
      : addends_(columns.sink.fit->addends + columns.channel(0)),
        codes_(static_cast<uint8_t*>(columns.sink.data) + columns.first),
        count_(columns.count),
        range_(columns.sink.rounding->range),
        clamps_(!range_.spans_bytes()) {
    load_row<Simd>(columns.sink.fit->scales + columns.channel(0), scales_);
    load_row<Simd>(columns.sink.fit->offsets + columns.channel(0), offsets_);
  }

  void start(Ints (&sums)[kVectors]) const {
    Ints addends[kVectors];
    load_row<Simd>(addends_, addends);
    unroll<kVectors>([&](int i) { sums[i] = sums[i] + addends[i]; });
  }

  static void reserve(int64_t /*rows*/) {}

  [[gnu::always_inline]] void write(const Ints (&sums)[kVectors], int64_t offset) const {
    Ints values[kVectors];
    unroll<kVectors>([&](int i) { values[i] = Simd::fuse_bits(sums[i], scales_[i], offsets_[i]); });
    auto codes = Simd::template narrow<Half::Low>(values);
    if (clamps_) [[unlikely]] {
      codes = Simd::clamp(codes, range_.low, range_.high);
    }
    Simd::template store_block<kVectors>(codes, count_, codes_ + offset);
  }

 private:
  Floats scales_[kVectors];
  Floats offsets_[kVectors];
  const int32_t* addends_;
  uint8_t* codes_;
  typename Simd::Count count_;
  ByteRange range_;
  bool clamps_;
};

// Writes codes by the shifted estimate, and leaves the rows with a close call to a backlog.
template <class Simd, int kVectors>
class EstimatingWriter {
 public:
  using Ints = typename Simd::Ints;
  using Floats = typename Simd::Floats;

  EstimatingWriter(const Columns& columns, Backlog<Simd, kVectors>* close_calls)
      : rounding_(columns.sink.rounding),
        close_calls_(close_calls),
        codes_(static_cast<uint8_t*>(columns.sink.data) + columns.first),
        count_(columns.count),
        is_plain_(ties_of(*rounding_) == Ties::Bounded && rounding_->range.spans_bytes()) {
    load_row<Simd>(rounding_->estimate.scales + columns.channel(0), scales_);
    load_row<Simd>(rounding_->shifted_offsets + columns.channel(0), offsets_);
    Ints windows[kVectors];
    load_row<Simd>(rounding_->windows + columns.channel(0), windows);
    unroll<kVectors>([&](int i) { widest_window_ = max(widest_window_, windows[i]); });
  }

  static void start(Ints (& /*sums*/)[kVectors]) {}

  void reserve(int64_t rows) const { close_calls_->reserve(rows); }

  [[gnu::always_inline]] void write(const Ints (&sums)[kVectors], int64_t offset) const {
    Ints fixed[kVectors];
    estimate(sums, fixed);
    Ints closest = fixed[0];
    unroll<kVectors - 1>([&](int i) { closest = Simd::min_low_half(closest, fixed[i + 1]); });
    if (Simd::any_low_half_at_most(closest, widest_window_)) [[unlikely]] {
      close_calls_->add(sums, offset);
    }
    Simd::template store_block<kVectors>(Simd::template narrow<Half::High>(fixed), count_,
                                         codes_ + offset);
  }

  static void finish(const Columns& columns, const int32_t* row, int64_t offset) {
    const EstimatingWriter writer(columns, nullptr);
    Ints sums[kVectors], fixed[kVectors];
    load_row<Simd>(row, sums);
    writer.estimate(sums, fixed);
    Simd::deal(fixed);
    const int32_t* const windows = writer.rounding_->windows + columns.channel(0);
    uint64_t close_calls = 0;
    unroll<kVectors>([&](int i) {
      const int first = i * Simd::kLanes;
      const Ints fractions = fixed[i] & Ints(kFixedOne - 1);
      close_calls |= uint64_t{Simd::at_most(fractions, Ints::load_unaligned(windows + first))}
                     << first;
    });
    const Settler& settler = writer.rounding_->estimate.settler;
    for (; close_calls != 0; close_calls &= close_calls - 1) {
      const int64_t column = __builtin_ctzll(close_calls);
      if (column >= columns.count) return;
      const int64_t sum = row[column];
      writer.codes_[offset + column] =
          static_cast<uint8_t>(settler.code(settler.context, columns.channel(column), &sum));
    }
  }

 private:
  static Floats middle_of(int32_t code) {
    return Floats((static_cast<float>(code) + 0.5F) * kFixedOne);
  }

  [[gnu::always_inline]] void estimate(const Ints (&sums)[kVectors],
                                       Ints (&fixed)[kVectors]) const {
    Floats values[kVectors];
    unroll<kVectors>([&](int i) {
      values[i] = Simd::multiply_add(Simd::to_floats(sums[i]), scales_[i], offsets_[i]);
    });
    if (!is_plain_) [[unlikely]] {
      if (rounding_->is_exact) {
        unroll<kVectors>([&](int i) {
          values[i] = Simd::multiply_add(nearbyint(values[i] * Floats(1.0F / kFixedOne)),
                                         Floats(float{kFixedOne}), shift_);
        });
      }
      unroll<kVectors>([&](int i) { values[i] = min(max(values[i], low_), high_); });
    }
    unroll<kVectors>([&](int i) { fixed[i] = Simd::round_positive(values[i]); });
  }

  const ByteRounding* rounding_;
  Backlog<Simd, kVectors>* close_calls_;
  Floats scales_[kVectors];
  Floats offsets_[kVectors];
  Ints widest_window_ = Ints(0);
  Floats low_ = middle_of(rounding_->range.low);
  Floats high_ = middle_of(rounding_->range.high);
  Floats shift_ = middle_of(rounding_->range.zero_point);
  uint8_t* codes_;
  typename Simd::Count count_;
  bool is_plain_;
};

// Fetches what a block of columns starts with. After the layers in between, none of it is cached.
template <class Simd>
[[gnu::always_inline]] static inline void prefetch_block(const Product& product, int64_t first) {
  if (first >= product.columns) return;
  const auto fetch = [](const auto* parameters) {
    for (int64_t i = 0; i < kBlock<Simd>; i += kCacheLine / sizeof *parameters) {
      __builtin_prefetch(parameters + i);
    }
  };
  fetch(product.initial + first);
  const Fit* const fit = product.sink.fit;
  if (fit == nullptr) return;
  const int64_t channel = Columns{product.sink, first}.channel(0);
  fetch(fit->addends + channel);
  fetch(fit->scales + channel);
  fetch(fit->offsets + channel);
  __builtin_prefetch(fit->misfits_before + channel + (channel == 0 ? 0 : kBlock<Simd>));
}

// Calls `body` with the quickest writer for up to kVectors of the columns from `first` to `end`.
template <class Simd, int kVectors, class Body>
[[gnu::always_inline]] static inline void with_writer(const Sink& sink, int64_t first, int64_t end,
                                                      const Body& body) {
  const Columns columns{sink, first, smaller(end - first, int64_t{kVectors} * Simd::kLanes)};
  using Fitted = FittedWriter<Simd, kVectors>;
  using Sums = SumWriter<Simd, kVectors>;
  using Estimating = EstimatingWriter<Simd, kVectors>;
  if (Fitted::suits(columns)) return body(Fitted(columns));
  Backlog<Simd, kVectors> backlog(columns,
                                  sink.rounding == nullptr ? Sums::finish : Estimating::finish);
  if (sink.rounding == nullptr) return body(Sums(columns, &backlog));
  body(Estimating(columns, &backlog));
}

// The values that the sums of some columns start from.
template <class Simd, int kVectors, class Writer>
[[gnu::always_inline]] static inline void start_row(const Writer& writer, const int32_t* initial,
                                                    typename Simd::Ints (&sums)[kVectors]) {
  load_row<Simd>(initial, sums);
  writer.start(sums);
}

// Adds each column's weight offset times the sum of its codes, which `code_sums(vector)` gives.
template <class Simd, int kVectors, class CodeSums>
[[gnu::always_inline]] static inline void add_weight_offsets(const int32_t* offsets,
                                                             typename Simd::Ints (&sums)[kVectors],
                                                             const CodeSums& code_sums) {
  typename Simd::Ints factors[kVectors];
  load_row<Simd>(offsets, factors);
  unroll<kVectors>([&](int i) { sums[i] = sums[i] + factors[i] * code_sums(i); });
}

}  // namespace exactq::kernels
