#include <functional>
#include <limits>

#include "engine/general/chunks.hpp"
#include "kernels/element.hpp"

namespace exactq::engine::general {
namespace {

using Integers = real::Values<int64_t>;

int64_t wrapping_add(uint64_t a, uint64_t b) { return static_cast<int64_t>(a + b); }
int64_t wrapping_subtract(uint64_t a, uint64_t b) { return static_cast<int64_t>(a - b); }
int64_t wrapping_multiply(uint64_t a, uint64_t b) { return static_cast<int64_t>(a * b); }

template <class Operation, class... Operands>
bool map(int64_t* out, int64_t count, Operation operation, Operands... operands) {
  for (int64_t i = 0; i < count; ++i)
    out[i] = operation(operands.data[operands.repeats ? 0 : i]...);
  return true;
}

void load(kernels::Element element, const void* source, int64_t zero_point, int64_t* out,
          int64_t count) {
  kernels::with_native_type(element, [=]<class T>(T) {
    if constexpr (std::is_integral_v<T>) {
      const T* codes = static_cast<const T*>(source);
      for (int64_t i = 0; i < count; ++i) out[i] = wrapping_subtract(codes[i], zero_point);
    }
  });
}

void store(kernels::Element element, const int64_t* values, int64_t zero_point, void* out,
           int64_t count) {
  kernels::with_native_type(element, [=]<class T>(T) {
    if constexpr (std::is_integral_v<T>) {
      T* codes = static_cast<T*>(out);
      for (int64_t i = 0; i < count; ++i) {
        codes[i] = static_cast<T>(wrapping_add(values[i], zero_point));
      }
    }
  });
}

// Every kind but Abs is a rounding, which leaves an integer as it is.
void unary(real::Unary kind, Integers values, int64_t* out, int64_t count) {
  const bool is_abs = kind == real::Unary::Abs;
  map(out, count, [=](int64_t x) { return is_abs && x < 0 ? wrapping_subtract(0, x) : x; }, values);
}

bool divide(Integers left, Integers right, int64_t* out, int64_t count) {
  bool meaningful = true;
  const auto quotient = [&](int64_t a, int64_t b) {
    meaningful &= b != 0 && (b != -1 || a != std::numeric_limits<int64_t>::min());
    return meaningful ? a / b : 0;
  };
  map(out, count, quotient, left, right);
  return meaningful;
}

bool binary(real::Binary kind, Integers left, Integers right, int64_t* out, int64_t count) {
  using enum real::Binary;
  const auto with = [=](auto operation) { return map(out, count, operation, left, right); };
  switch (kind) {
    case Add:
      return with(wrapping_add);
    case Sub:
      return with(wrapping_subtract);
    case Mul:
      return with(wrapping_multiply);
    case Div:
      return divide(left, right, out, count);
    case Min:
      return with([](int64_t a, int64_t b) { return std::min(a, b); });
    case Max:
      return with([](int64_t a, int64_t b) { return std::max(a, b); });
    case PRelu:
      return with([](int64_t a, int64_t b) { return a < 0 ? wrapping_multiply(a, b) : a; });
    case Equal:
      return with(std::equal_to());
    case NotEqual:
      return with(std::not_equal_to());
    case Less:
      return with(std::less());
    case LessOrEqual:
      return with(std::less_equal());
    case Greater:
      return with(std::greater());
    case GreaterOrEqual:
      return with(std::greater_equal());
  }
  return false;
}

void select(Integers conditions, Integers left, Integers right, int64_t* out, int64_t count) {
  const auto choose = [](int64_t condition, int64_t a, int64_t b) {
    return condition != 0 ? a : b;
  };
  map(out, count, choose, conditions, left, right);
}

}  // namespace

constinit const real::Pointwise<int64_t> kWrappingIntegers{load, store, unary, binary, select};

}  // namespace exactq::engine::general
