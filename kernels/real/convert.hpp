#pragma once

#include "kernels/real/lanes.hpp"

// Between the types that tensors hold and those that the kernels compute in.
namespace exactq::kernels::real {

// A float16's exponent and fraction, moved to their places in a float32, are its value times
// 2^-112, subnormals included. A bfloat16 is the top half of a float32.
inline constexpr uint32_t kFloat32Infinity = 0x7F800000;
inline constexpr uint32_t kFloat16Infinity = 0x7C00;

template <class V>
EXACTQ_INLINE V decode_half(Element element, Pack<uint16_t, V> halves) {
  using Words = Pack<uint32_t, V>;
  using Floats = Pack<float, V>;
  const Words narrow = convert<uint32_t, V>(halves);
  Words wide = narrow << 16;
  if (element == Element::Float16) {
    const Words magnitude = narrow & 0x7FFF;
    const auto is_special = __builtin_bit_cast(Words, magnitude >= kFloat16Infinity);
    const Floats scaled = __builtin_bit_cast(Floats, magnitude << 13) * 0x1p112F;
    wide =
        (wide & 0x80000000) | __builtin_bit_cast(Words, scaled) | (is_special & kFloat32Infinity);
  }
  return __builtin_bit_cast(V, convert<Lane<V>, V>(__builtin_bit_cast(Floats, wide)));
}

// An infinity keeps its full exponent through the scaling, and a NaN its quiet bit.
template <class V>
EXACTQ_INLINE Pack<uint16_t, V> encode_half(Element element, V x) {
  using Words = Pack<uint32_t, V>;
  const Pack<float, V> floats = convert<float, V>(bits_as<Lane<V>>(x));
  Words narrow = __builtin_bit_cast(Words, floats) >> 16;
  if (element == Element::Float16) {
    narrow = (narrow & 0x8000) | (__builtin_bit_cast(Words, floats * 0x1p-112F) >> 13 & 0x7FFF);
  }
  return convert<uint16_t, V>(narrow);
}

template <class V>
void load_elements(Element element, const void* source, Lane<V> zero_point, Lane<V>* out,
                   int64_t count) {
  if (element == Element::Float16 || element == Element::BFloat16) {
    return for_each_vector_rolled<V>(count, [=](int64_t at, int64_t lanes) {
      const auto halves = load_pack<V>(static_cast<const uint16_t*>(source) + at, lanes);
      store(decode_half<V>(element, halves), out + at, lanes);
    });
  }
  with_native_type(element, [=]<class T>(T) {
    for_each_vector<V>(count, [=](int64_t at, int64_t lanes) {
      store(load<V>(static_cast<const T*>(source) + at, lanes) - V(zero_point), out + at, lanes);
    });
  });
}

template <class V>
void store_elements(Element element, const Lane<V>* values, Lane<V> zero_point, void* out,
                    int64_t count) {
  if (element == Element::Float16 || element == Element::BFloat16) {
    return for_each_vector_rolled<V>(count, [=](int64_t at, int64_t lanes) {
      store_pack<V>(encode_half(element, load<V>(values + at, lanes)),
                    static_cast<uint16_t*>(out) + at, lanes);
    });
  }
  with_native_type(element, [=]<class T>(T) {
    for_each_vector<V>(count, [=](int64_t at, int64_t lanes) {
      const V x = load<V>(values + at, lanes);
      store(std::is_integral_v<T> ? x + V(zero_point) : x, static_cast<T*>(out) + at, lanes);
    });
  });
}

// (1) Let 2^e be the power of two at or below |x|, or the smallest normal value if that is larger.
//     The format's values near x are the multiples of h = 2^(e + 1 - precision).
// (2) The doubles from c = 2^52 * h to 2 * c are the multiples of h too, and c / h is even. So
//     adding c rounds |x| as the format does, and taking it away again is exact.
template <class V>
EXACTQ_INLINE V rounded_to(const Format& format, V x) {
  constexpr uint64_t kExponent = uint64_t{0x7FF} << 52;
  const V too_large(2 * format.max);
  const V magnitude = choose(abs(x) > too_large, too_large, abs(x));
  const V binade = __builtin_bit_cast(V, bits_as<uint64_t>(magnitude) & kExponent);
  const V shifter = max(binade, V(format.min_normal)) *
                    V(static_cast<double>(int64_t{1} << (53 - format.precision)));
  V rounded = (magnitude + shifter) - shifter;
  rounded = choose(rounded > V(format.max), V(kInfinity), rounded);
  return with_sign_of(x, rounded);
}

template <class V>
void round_to_format(const Format& format, double* values, int64_t count) {
  for_each_vector_rolled<V>(count, [=](int64_t at, int64_t lanes) {
    store(rounded_to(format, load<V>(values + at, lanes)), values + at, lanes);
  });
}

}  // namespace exactq::kernels::real
