#pragma once

#include <algorithm>
#include <array>
#include <cassert>
#include <initializer_list>
#include <span>

#include "graph/shape.hpp"

namespace exactq::engine {

// A plan with more axes than this is left to the host.
inline constexpr int kMaxRank = 8;

// A number for each axis. Unlike a Shape, it never allocates.
class Dims {
 public:
  Dims() = default;
  Dims(const Shape& shape) : Dims(std::span<const int64_t>(shape)) {}
  Dims(std::initializer_list<int64_t> values) : Dims(std::span(values.begin(), values.size())) {}
  explicit Dims(std::span<const int64_t> values) {
    for (const int64_t value : values) push_back(value);
  }

  static Dims filled(int rank, int64_t value) {
    Dims dims;
    while (dims.rank_ < rank) dims.push_back(value);
    return dims;
  }

  int rank() const { return rank_; }
  int64_t& operator[](int64_t axis) { return values_[axis]; }
  int64_t operator[](int64_t axis) const { return values_[axis]; }
  int64_t& back() { return values_[rank_ - 1]; }
  int64_t back() const { return values_[rank_ - 1]; }
  int64_t* begin() { return values_.data(); }
  int64_t* end() { return begin() + rank_; }
  const int64_t* begin() const { return values_.data(); }
  const int64_t* end() const { return begin() + rank_; }

  void push_back(int64_t value) {
    assert(rank_ < kMaxRank);
    values_[rank_++] = value;
  }

  Dims first(int count) const { return Dims(std::span(begin(), count)); }

  int64_t product() const {
    int64_t result = 1;
    for (const int64_t value : *this) result *= value;
    return result;
  }

  bool operator==(const Dims&) const = default;

 private:
  std::array<int64_t, kMaxRank> values_{};
  int rank_ = 0;
};

// Axes from the outermost in memory to the innermost.
using Order = Dims;

Order row_major(int rank);
Order channels_last(int rank);
Dims dense_strides(const Dims& shape, const Order& order);

// The strides with which a tensor is seen in the shape `to` that it broadcasts to.
Dims stretched_strides(const Dims& shape, const Dims& strides, const Dims& to);
Dims stretched_strides(const Shape& row_major_shape, const Dims& to);

int64_t dot(const Dims& coordinates, const Dims& strides);
Dims coordinates_at(int64_t index, const Dims& shape);

// The offsets of the elements with the row-major indices from `first` on.
void list_offsets(const Dims& shape, const Dims& strides, int64_t first,
                  std::span<int64_t> offsets);

constexpr int64_t ceil_divide(int64_t a, int64_t b) { return (a + b - 1) / b; }
constexpr int64_t round_up(int64_t a, int64_t multiple) {
  return ceil_divide(a, multiple) * multiple;
}

// Cuts `total` into blocks of about the same size, a multiple of `unit`.
struct Blocks {
  Blocks(int64_t total, int64_t wanted, int64_t unit)
      : total(total),
        size(round_up(ceil_divide(total, wanted), unit)),
        count(ceil_divide(total, size)) {}

  int64_t first(int64_t block) const { return block * size; }
  int64_t length(int64_t block) const { return std::min(size, total - first(block)); }

  int64_t total;
  int64_t size;
  int64_t count;
};

}  // namespace exactq::engine
