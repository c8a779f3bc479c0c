#pragma once

#include <algorithm>
#include <memory>
#include <type_traits>
#include <vector>

#include "engine/dims.hpp"
#include "engine/general/general.hpp"
#include "kernels/real/kernels.hpp"

// Tensors of any type, read and written a piece at a time in a working type T: float, double, or
// int64_t for what those cannot hold.
namespace exactq::engine::general {

namespace real = kernels::real;

template <class... Cases>
struct Overloaded : Cases... {
  using Cases::operator()...;
};

real::Format format_for_kernels(DataType float_type);

// Plain loops that wrap. Div truncates, and has no meaning for a zero divisor or an overflow.
extern const real::Pointwise<int64_t> kWrappingIntegers;

template <class T>
const auto& arithmetic(const real::Kernels& kernels) {
  if constexpr (std::is_same_v<T, float>) {
    return kernels.floats;
  } else if constexpr (std::is_same_v<T, double>) {
    return kernels.doubles;
  } else {
    return kWrappingIntegers;
  }
}

// The kernels, and memory for whole tensors.
struct Resources {
  explicit Resources(Workspace& space)
      : kernels(real::kernels_for(space.isa())), workspace(space) {}

  // A large one is from the workspace's pool, where it is likely to be in the cache.
  Tensor allocate(DataType type, Shape shape) const;

  const real::Kernels& kernels;
  Workspace& workspace;
};

// Uninitialized, and aligned so that no vector straddles two cache lines.
template <class T>
class Scratch {
 public:
  explicit Scratch(int64_t count)
      : memory_(std::make_unique_for_overwrite<T[]>(count + kLine / sizeof(T))) {
    data_ = memory_.get() + -reinterpret_cast<uintptr_t>(memory_.get()) % kLine / sizeof(T);
  }
  T* get() const { return data_; }
  T& operator[](int64_t index) const { return data_[index]; }

 private:
  static constexpr size_t kLine = 64;
  std::unique_ptr<T[]> memory_;
  T* data_;
};

// The values of an operand, broadcast to a shape. The operand must outlive it.
template <class T>
class Reader {
 public:
  Reader(const Operand& operand, const Shape& shape, const real::Kernels& kernels);

  // The elements from `begin` on: in the operand's own memory if they lie there, else in `scratch`.
  real::Values<T> read(int64_t begin, int64_t count, T* scratch) const;

  // For an operand that is not broadcast.
  const T* read_dense(int64_t begin, int64_t count, T* scratch) const;

  // Each aligned run of this many elements is consecutive in the operand, or repeats one value.
  int64_t run_length() const { return run_.size; }
  // Whether each aligned run of `count` elements has the same values.
  bool repeats_every(int64_t count) const { return period_ != 0 && count % period_ == 0; }

 private:
  struct Axis {
    int64_t size;
    int64_t stride;
  };
  int64_t offset_of(int64_t index) const;
  void lengthen_run();

  const real::Pointwise<T>* arithmetic_;
  const std::byte* data_;
  kernels::Element element_;
  int64_t element_size_;
  T zero_point_;
  bool in_place_;
  int64_t period_ = 0;  // If known.
  Axis run_{1, 1};
  std::vector<Axis> outer_;  // Innermost first.
  std::optional<Scratch<T>> lengthened_;
};

template <class T>
class Writer {
 public:
  Writer(Operand& result, const real::Kernels& kernels);

  // Where to compute the elements from `begin` on: in the result itself if it holds T.
  T* buffer(int64_t begin, T* scratch) const;
  void write(int64_t begin, int64_t count, const T* values) const;

 private:
  const real::Pointwise<T>* arithmetic_;
  std::byte* data_;
  kernels::Element element_;
  int64_t element_size_;
  T zero_point_;
  bool in_place_;
};

// Cuts `size` elements into chunks of at most `limit`, which stay within the readers' runs if those
// are long enough to be worth it.
class Chunks {
 public:
  template <class T>
  Chunks(int64_t size, int64_t limit, const std::vector<Reader<T>>& readers)
      : size_(size), row_(size) {
    constexpr int64_t kLongRun = 96;
    for (const Reader<T>& reader : readers) {
      if (reader.run_length() >= kLongRun) row_ = std::min(row_, reader.run_length());
    }
    capacity_ = std::min(row_, limit);
    per_row_ = (row_ + capacity_ - 1) / capacity_;
    count_ = size / row_ * per_row_ + ceil_divide(size % row_, capacity_);
  }

  struct Chunk {
    int64_t begin;
    int64_t size;
  };
  Chunk operator[](int64_t index) const {
    const int64_t within = index % per_row_ * capacity_;
    const int64_t begin = index / per_row_ * row_ + within;
    return {begin, std::min({capacity_, row_ - within, size_ - begin})};
  }
  int64_t count() const { return count_; }
  int64_t capacity() const { return capacity_; }

 private:
  int64_t size_;
  int64_t row_;
  int64_t capacity_;
  int64_t per_row_;
  int64_t count_;
};

// For steps that each fill a buffer, given the last step to read each: which buffer that is. Steps
// share buffers where they can, so that a chunk stays in the first cache.
std::vector<int> share_buffers(const std::vector<int>& last_users);

// How many rows a kernel for Softmax or Normalize should take, so that they stay in the first
// cache.
inline int64_t rows_at_once(int64_t length, int64_t element_bytes) {
  constexpr int64_t kCachedBytes = 8192;
  return std::clamp<int64_t>(kCachedBytes / element_bytes / length, 1, real::kMaxRows);
}

// Of an operand that holds float64.
inline double* doubles_of(Operand& x) { return x.codes.elements<double>().data(); }

// Room for integers within `range`, in the narrowest codes that hold them.
Operand allocate_integers(Range range, Shape shape, const Resources& resources);

// Bounds the magnitude of an integer operand's values, and of its codes and zero point.
double magnitude_bound(const Operand& operand);

// Integers up to these magnitudes are exact in float and in double.
inline constexpr double kFloatIntegers = 0x1p24;
inline constexpr double kDoubleIntegers = 0x1p53;

// Whether a float holds each value that the operand could have.
bool fits_float(const Operand& operand);

// The same values as codes of `type` with `zero_point`. Integers that do not fit wrap.
Tensor recode(const Operand& operand, DataType type, int64_t zero_point,
              const real::Kernels& kernels);

inline Tensor as_doubles(const Operand& operand, const real::Kernels& kernels) {
  return recode(operand, DataType::Float64, 0, kernels);
}

// The least and the greatest value of an operand that is not empty. NaN if there is a NaN.
real::Bounds<double> extremes(const Operand& operand, const real::Kernels& kernels);

}  // namespace exactq::engine::general
