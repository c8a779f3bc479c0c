#pragma once

#include "kernels/integer/loops.hpp"
#include "kernels/real/lanes.hpp"

// A few vectors that act as one. A long chain of dependent operations keeps a core busy only if
// several such chains advance side by side.
namespace exactq::kernels::real {

template <class V, int kCount>
struct Several {
  V parts[kCount];

  Several() = default;
  EXACTQ_INLINE explicit Several(double value) {
    unroll<kCount>([&](int i) { parts[i] = V(value); });
  }
};

template <class V, int kCount>
struct LaneTraits<Several<V, kCount>> : LaneTraits<V> {};
template <class V, int kCount>
inline constexpr bool kIsAvx512<Several<V, kCount>> = false;

// Applies a function of single vectors to each part. A single vector is its own only part.
template <class Operation, class V, class... Rest>
EXACTQ_INLINE V by_parts(Operation operation, V x, Rest... rest) {
  return operation(x, rest...);
}
template <class Operation, class V, int kCount, class... Rest>
EXACTQ_INLINE Several<V, kCount> by_parts(Operation operation, Several<V, kCount> x, Rest... rest) {
  unroll<kCount>([&](int i) { x.parts[i] = operation(x.parts[i], rest.parts[i]...); });
  return x;
}

// Results that pass through here are computed in the order given. Left alone, a compiler finishes
// one part's chain before it starts the next.
template <class V>
EXACTQ_INLINE V in_order(V x) {
#ifdef __AVX2__
  asm volatile("" : "+v"(x.data));
#endif
  return x;
}

#define EXACTQ_BY_PARTS(name, parameters, operation, ...)                                       \
  template <class V, int N>                                                                     \
  EXACTQ_INLINE Several<V, N> name parameters {                                                 \
    return by_parts([](auto... parts) EXACTQ_INLINE_LAMBDA { return operation; }, __VA_ARGS__); \
  }
EXACTQ_BY_PARTS(operator+, (Several<V, N> x, Several<V, N> y), (... + parts), x, y)
EXACTQ_BY_PARTS(operator-, (Several<V, N> x, Several<V, N> y), (... - parts), x, y)
EXACTQ_BY_PARTS(operator*, (Several<V, N> x, Several<V, N> y), (... * parts), x, y)
EXACTQ_BY_PARTS(operator/, (Several<V, N> x, Several<V, N> y), (... / parts), x, y)
EXACTQ_BY_PARTS(operator-, (Several<V, N> x), (..., -parts), x)
EXACTQ_BY_PARTS(abs, (Several<V, N> x), abs(parts...), x)
EXACTQ_BY_PARTS(min, (Several<V, N> x, Several<V, N> y), min(parts...), x, y)
EXACTQ_BY_PARTS(max, (Several<V, N> x, Several<V, N> y), max(parts...), x, y)
EXACTQ_BY_PARTS(fused, (Several<V, N> x, Several<V, N> y, Several<V, N> z), fused(parts...), x, y,
                z)
EXACTQ_BY_PARTS(multiply_add, (Several<V, N> x, Several<V, N> y, Several<V, N> z),
                in_order(multiply_add(parts...)), x, y, z)
#undef EXACTQ_BY_PARTS

// The entry that the low bits of `key` name.
template <class V, class T, int kCount>
EXACTQ_INLINE V entry_for(const T (&table)[kCount], V key) {
  return by_parts([&]<class Part>(Part x)
                      EXACTQ_INLINE_LAMBDA { return look_up<Part>(table, bits_as<Bits<Part>>(x)); },
                  key);
}

// The sum of the parts, with zero in the lanes from `count` on.
template <class V>
EXACTQ_INLINE V sum_of_parts(V x, int64_t count) {
  return first_lanes(x, count, V(0));
}
template <class V>
EXACTQ_INLINE V sum_of_parts(Several<V, 4> x, int64_t /*count*/) {
  return (x.parts[0] + x.parts[1]) + (x.parts[2] + x.parts[3]);
}

// Calls body(a vector of the type to use, position, lanes in use) to cover `count` elements.
template <class V, int kCount = 4, class Body>
EXACTQ_INLINE void for_several_vectors(int64_t count, Body body) {
  using Wider = Several<V, kCount>;
  int64_t first = 0;
  if constexpr (!kIsScalar<V>) {
    for (; first + kLanes<Wider> <= count; first += kLanes<Wider>)
      body(Wider(0), first, kLanes<Wider>);
  }
  for_each_vector_rolled<V>(count - first, [&](int64_t at, int64_t lanes) EXACTQ_INLINE_LAMBDA {
    body(V(0), first + at, lanes);
  });
}

}  // namespace exactq::kernels::real
