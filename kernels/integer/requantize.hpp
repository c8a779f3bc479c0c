#pragma once

#include <type_traits>

#include "kernels/integer/convert.hpp"

// Requantization of any terms to any type. Rows are cut into pieces of a fixed length, whose
// conversions the compiler turns into a few vector instructions, and each stage takes a batch of
// pieces, so that short rows cost no more than long ones.
namespace exactq::kernels {

template <class Simd, class Real>
class BatchRequantizer {
 public:
  BatchRequantizer(const Requantization& task, const Rounding<Real>& rounding)
      : task_(task), rounding_(rounding) {}

  void run() {
    for (int64_t row = 0; row < task_.extent.rows; ++row) {
      for (int64_t column = 0; column < task_.extent.columns; column += kPiece) {
        pieces_[count_] = {row, column, smaller(kPiece, task_.extent.columns - column)};
        channels_[count_] = task_.first_channel + row * task_.channel_row_stride +
                            column * task_.channel_column_stride;
        if (++count_ == kBatch) run_batch();
      }
    }
    run_batch();
  }

 private:
  using Reals = typename Simd::template Batch<Real>;
  static constexpr int64_t kPiece = 32;
  static constexpr int64_t kBatch = 16;
  using Values = Real[kBatch * kPiece];

  [[gnu::noinline]] void run_batch() {
    for (int64_t term = 0; term < task_.term_count; ++term) {
      read_term(task_.parts + term * task_.parts_in_term);
      add_term(term);
    }
    if (task_.term_count == 0) {
      for_each_vector([&](int64_t i, const auto& parameter) {
        parameter(rounding_.estimate.offsets).store_unaligned(values_ + i);
      });
    }
    const bool all_clear = round();
    with_element_bits(task_.result.element, [&]<class T>(T) { write<T>(); });
    if (!all_clear) settle();
    count_ = 0;
  }

  // Calls `body(index, parameter)`, where `parameter(array)` loads the vector's channels.
  template <class Body>
  [[gnu::always_inline]] void for_each_vector(const Body& body) const {
    const auto loop = [&](const auto& load) __attribute__((always_inline)) {
      for (int64_t piece = 0, count = count_; piece < count; ++piece) {
        const int64_t channel = channels_[piece];
        for (int64_t i = 0; i < kPiece; i += Reals::size) {
          body(piece * kPiece + i, [&](const Real* array) { return load(array + channel, i); });
        }
      }
    };
    if (task_.channel_column_stride == 0) {
      return loop([](const Real* first, int64_t) { return Reals(*first); });
    }
    loop([](const Real* first, int64_t i) { return Reals::load_unaligned(first + i); });
  }

  void read_term(const Operand* parts) {
    read_part(parts[0], operand_);
    for (int64_t part = 1; part < task_.parts_in_term; ++part) {
      read_part(parts[part], spare_);
      const Reals weight(static_cast<Real>(task_.part_weights[part]));
      for (int64_t i = 0, end = count_ * kPiece; i < end; i += Reals::size) {
        Simd::multiply_add(Reals::load_unaligned(spare_ + i), weight,
                           Reals::load_unaligned(operand_ + i))
            .store_unaligned(operand_ + i);
      }
    }
  }

  [[gnu::noinline]] void read_part(const Operand& part, Real* reals) const {
    with_element_type(part.element, [&]<class T>(T) {
      task_.fits_int32 ? read_part_as<T, uint32_t>(part, reals)
                       : read_part_as<T, uint64_t>(part, reals);
    });
  }

  template <class T, class Bits>
  void read_part_as(const Operand& part, Real* __restrict reals) const {
    const auto zero_point = static_cast<Bits>(part.zero_point);
    const int64_t end = (task_.extent.rows - 1) * part.row_stride + task_.extent.columns;
    for (int64_t piece = 0; piece < count_; ++piece, reals += kPiece) {
      const int64_t first = pieces_[piece].row * part.row_stride + pieces_[piece].first_column;
      if (part.column_stride == 0 || first + kPiece > end) [[unlikely]] {
        read_slowly(part, pieces_[piece], reals);
        continue;
      }
      const T* __restrict from = static_cast<const T*>(part.data) + first;
      for (int i = 0; i < kPiece; ++i) {
        reals[i] = static_cast<Real>(
            static_cast<std::make_signed_t<Bits>>(static_cast<Bits>(from[i]) - zero_point));
      }
    }
  }

  [[gnu::noinline]] void read_slowly(const Operand& part, const Chunk& piece, Real* reals) const {
    for (int i = 0; i < kPiece; ++i) reals[i] = 0;
    read_reals(part, task_.fits_int32, piece, reals);
  }

  void add_term(int64_t term) {
    const Estimate<Real> estimate = rounding_.estimate;
    const Real* const scales = estimate.scales + term * estimate.term_stride;
    for_each_vector([&](int64_t i, const auto& parameter) {
      const Reals sum =
          term == 0 ? parameter(estimate.offsets) : Reals::load_unaligned(values_ + i);
      Simd::multiply_add(Reals::load_unaligned(operand_ + i), parameter(scales), sum)
          .store_unaligned(values_ + i);
    });
  }

  // Turns the values into codes, and leaves each one's room to its limit in `spare_`. False if
  // there may be a close call.
  bool round() {
    const Rounding<Real> rounding = rounding_;
    Reals least(Real{1});
    for_each_vector([&](int64_t i, const auto& parameter) {
      Reals value = Reals::load_unaligned(values_ + i);
      if (rounding.divisors != nullptr) value = value / parameter(rounding.divisors);
      value = min(max(value, parameter(rounding.lows)), parameter(rounding.highs));
      const Reals rounded = nearbyint(value);
      const Reals room = parameter(rounding.limits) - abs(value - rounded);
      least = min(least, room);
      room.store_unaligned(spare_ + i);
      (rounded + parameter(rounding.zero_points)).store_unaligned(values_ + i);
    });
    return Simd::all(Reals(Real{0}) < least);
  }

  template <class T>
  void write() const {
    using Signed = std::conditional_t<sizeof(T) == sizeof(int64_t), int64_t, int32_t>;
    for (int64_t index = 0; index < count_; ++index) {
      const Chunk& piece = pieces_[index];
      T* const to = static_cast<T*>(task_.result.data) + piece.row * task_.result.row_stride +
                    piece.first_column;
      T partial[kPiece];
      T* __restrict whole = piece.count == kPiece ? to : partial;
      const Real* __restrict codes = values_ + index * kPiece;
      for (int i = 0; i < kPiece; ++i) whole[i] = static_cast<T>(static_cast<Signed>(codes[i]));
      if (piece.count < kPiece) __builtin_memcpy(to, partial, piece.count * sizeof(T));
    }
  }

  void settle() const {
    const Settler& settler = rounding_.estimate.settler;
    for (int64_t index = 0; index < count_; ++index) {
      const Chunk& piece = pieces_[index];
      for (int64_t i = 0; i < piece.count; ++i) {
        if (spare_[index * kPiece + i] > 0) continue;
        const Chunk element{piece.row, piece.first_column + i, 1};
        read_exactly(element);
        const auto code = static_cast<uint64_t>(settler.code(
            settler.context, channels_[index] + i * task_.channel_column_stride, task_.scratch));
        write_chunk(&code, element, task_.result);
      }
    }
  }

  void read_exactly(const Chunk& element) const {
    const Operand* next = task_.parts;
    for (int64_t term = 0; term < task_.term_count; ++term) {
      uint64_t sum = 0;
      for (int64_t part = 0; part < task_.parts_in_term; ++part) {
        uint64_t bits;
        read_chunk(*next++, element, &bits);
        sum += part == 0 ? bits : bits * task_.part_weights[part];
      }
      task_.scratch[term] = static_cast<int64_t>(sum);
    }
  }

  alignas(64) Values values_;
  alignas(64) Values operand_;
  alignas(64) Values spare_;
  Chunk pieces_[kBatch];
  int64_t channels_[kBatch];
  int64_t count_ = 0;
  const Requantization task_;
  const Rounding<Real> rounding_;
};

template <class Simd, class Real>
static void requantize(const Requantization& task, const Rounding<Real>& rounding) {
  BatchRequantizer<Simd, Real>(task, rounding).run();
}

}  // namespace exactq::kernels
