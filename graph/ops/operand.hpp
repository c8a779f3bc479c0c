#pragma once

#include <initializer_list>
#include <string_view>

#include "graph/graph.hpp"

namespace exactq::ops {

// A value of the graph being written, with what a reader needs to know of it.
struct Operand {
  ValueId id = kNone;
  DataType type = DataType::Float32;
  Shape shape;
  bool real = false;
  // A constant, or a real value that descends from constants alone.
  bool known = false;
  // Descends, with no Q between, from a product, a Softmax or a normalization.
  bool unquantized = false;

  // False for an optional input that is omitted.
  explicit operator bool() const { return id != kNone; }
  int rank() const { return static_cast<int>(shape.size()); }
  int64_t size() const { return element_count(shape); }
};

// The types that an input may have.
class TypeSet {
 public:
  constexpr TypeSet(std::initializer_list<DataType> types) {
    for (const DataType type : types) bits_ |= 1U << static_cast<int>(type);
  }
  constexpr TypeSet operator|(TypeSet other) const {
    other.bits_ |= bits_;
    return other;
  }
  constexpr bool contains(DataType type) const {
    return (bits_ >> static_cast<int>(type) & 1) != 0;
  }

 private:
  uint32_t bits_ = 0;
};

using enum DataType;
inline constexpr TypeSet kFloats{Float16, BFloat16, Float32, Float64};
inline constexpr TypeSet kBytes{Int8, UInt8};
inline constexpr TypeSet kIndices{Int32, Int64};
inline constexpr TypeSet kIntegers = kBytes | kIndices | TypeSet{Int16, UInt16, UInt32, UInt64};
inline constexpr TypeSet kFloat8s{Float8E4M3FN, Float8E4M3FNUZ, Float8E5M2, Float8E5M2FNUZ};
inline constexpr TypeSet kCodes =
    kBytes | kFloat8s | TypeSet{Int16, UInt16, Int4, UInt4, Int2, UInt2, Float4E2M1};
inline constexpr TypeSet kAnyType = kFloats | kIntegers | kCodes | TypeSet{Bool, Float8E8M0};

}  // namespace exactq::ops
