#pragma once

#include <cstdint>

namespace exactq::kernels::real {

// How numbers lie in memory.
enum class Element : uint8_t {
  UInt8,
  Int8,
  UInt16,
  Int16,
  UInt32,
  Int32,
  UInt64,
  Int64,
  Float16,
  BFloat16,
  Float32,
  Float64,
};

// Calls `function` with a zero of the element's type; for a 16-bit float, not at all.
template <class Function>
[[gnu::always_inline]] inline void with_native_type(Element element, Function function) {
  switch (element) {
    case Element::UInt8:
      return function(uint8_t{});
    case Element::Int8:
      return function(int8_t{});
    case Element::UInt16:
      return function(uint16_t{});
    case Element::Int16:
      return function(int16_t{});
    case Element::UInt32:
      return function(uint32_t{});
    case Element::Int32:
      return function(int32_t{});
    case Element::UInt64:
      return function(uint64_t{});
    case Element::Int64:
      return function(int64_t{});
    case Element::Float32:
      return function(float{});
    case Element::Float64:
      return function(double{});
    case Element::Float16:
    case Element::BFloat16:
      return;
  }
}

}  // namespace exactq::kernels::real
