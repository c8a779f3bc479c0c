#pragma once

#include <optional>

#include "engine/dims.hpp"
#include "engine/memory.hpp"
#include "graph/tensor.hpp"
#include "kernels/kernels.hpp"

namespace exactq::engine {

// Of an integer, or of a float of at least 16 bits.
kernels::Element element_of(DataType type);

// How values are held: an integer is its code minus the zero point. A float's zero point is 0.
struct Encoding {
  DataType type = DataType::UInt8;
  int64_t zero_point = 0;

  // For the integer kernels, which move a float or a uint64 as its bits.
  kernels::Element element() const;
  bool has_same_bits(Encoding other) const {
    return element() == other.element() && zero_point == other.zero_point;
  }
};

// The narrowest. Bytes are always unsigned, which is what the dot products take.
Encoding encoding_for(Range range);

// A tensor in any layout. Shifts, transposes, slices and most reshapes only make another view.
struct View {
  Memory memory;
  std::byte* data = nullptr;
  Encoding encoding;
  Dims shape;
  Dims strides;  // In elements, and not negative.
  bool has_slack = false;

  int rank() const { return shape.rank(); }
  int64_t size() const { return shape.product(); }
  bool holds_bytes() const { return element_size(encoding.type) == 1; }
  std::byte* at(int64_t offset) const { return data + offset * element_size(encoding.type); }
  uint8_t* bytes() const { return reinterpret_cast<uint8_t*>(data); }

  Order order() const;
  bool is_dense(const Order& order) const;

  View broadcast_to(const Dims& to) const;
  // `count` positions of an axis, from `first` on.
  View slice(int axis, int64_t first, int64_t count) const;
  // Nothing if the elements would have to move.
  std::optional<View> reshaped(const Dims& to) const;
};

// A tensor with more than kMaxRank axes is seen as flat.
View view_of(const Tensor& tensor);

}  // namespace exactq::engine
