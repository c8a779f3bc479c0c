#pragma once

#include <cstdint>

namespace exactq::kernels {

// How numbers lie in memory. The integer kernels take those up to Int64.
enum class Element : uint8_t {
  UInt8,
  Int8,
  UInt16,
  Int16,
  UInt32,
  Int32,
  Int64,
  UInt64,
  Float16,
  BFloat16,
  Float32,
  Float64,
};

// Calls `body` with a zero of the type of an element up to Int64.
template <class Body>
static void with_element_type(Element element, const Body& body) {
  switch (element) {
    case Element::UInt8:
      return body(uint8_t{});
    case Element::Int8:
      return body(int8_t{});
    case Element::UInt16:
      return body(uint16_t{});
    case Element::Int16:
      return body(int16_t{});
    case Element::UInt32:
      return body(uint32_t{});
    case Element::Int32:
      return body(int32_t{});
    default:
      return body(int64_t{});
  }
}

// The same for any element but the 16-bit floats, which have no type.
template <class Body>
static void with_native_type(Element element, const Body& body) {
  if (element <= Element::Int64) return with_element_type(element, body);
  if (element == Element::UInt64) return body(uint64_t{});
  if (element == Element::Float32) return body(float{});
  if (element == Element::Float64) return body(double{});
}

}  // namespace exactq::kernels
