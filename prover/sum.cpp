#include "prover/sum.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>

namespace exactq::prover {
namespace {

// Cuts `axis` to its first position, if every other position repeats that one.
template <class T>
bool drop_if_idle(Array<T>& array, int axis) {
  const auto [outer, length, inner] = split_at(array.shape, axis);
  if (length == 1) return true;
  if (array.values.empty()) return false;
  const auto row = [&, stride = length * inner](int64_t i) {
    return array.values.begin() + i * stride;
  };
  for (int64_t i = 0; i < outer; ++i) {
    if (!std::equal(row(i) + inner, row(i + 1), row(i))) return false;
  }
  std::vector<T> first;
  for (int64_t i = 0; i < outer; ++i) first.insert(first.end(), row(i), row(i) + inner);
  array.values = std::move(first);
  array.shape[axis] = 1;
  return true;
}

template <class T>
Array<T> without_idle_axes(Array<T> array) {
  for (int axis = 0; axis < std::ssize(array.shape); ++axis) drop_if_idle(array, axis);
  if (array.is_scalar()) array.shape.clear();
  return array;
}

Exacts combined(const Exacts& a, const Exacts& b, auto operation) {
  require(broadcast(a.shape, b.shape).has_value(), "the shapes of two coefficients do not match");
  return map_arrays<Rational>(operation, a, b);
}

}  // namespace

Sum Sum::of(const std::vector<Slot>& slots, const op::Affine& affine) {
  require(slots.size() == affine.scales.size(), "a sum has not one scale for each operand");
  Sum sum = fixed(affine.offset);
  for (size_t i = 0; i < slots.size(); ++i) sum.add(slots[i], affine.scales[i]);
  return sum;
}

void Sum::add(Slot slot, const Exacts& coefficient) {
  for (auto& [own, existing] : terms) {
    if (own == slot) {
      existing = existing + coefficient;
      return;
    }
  }
  terms.emplace_back(slot, coefficient);
}

Sum operator+(Sum a, const Sum& b) {
  for (const auto& [slot, coefficient] : b.terms) a.add(slot, coefficient);
  if (!is_all(b.constant, 0)) a.constant = a.constant + b.constant;
  return a;
}

Sum operator*(Sum sum, const Exacts& factor) {
  if (is_all(factor, 1)) return sum;
  for (auto& [slot, coefficient] : sum.terms) coefficient = coefficient * factor;
  if (!is_all(sum.constant, 0)) sum.constant = sum.constant * factor;
  return sum;
}

Exacts operator+(const Exacts& a, const Exacts& b) {
  if (is_all(a, 0)) return b;
  if (is_all(b, 0)) return a;
  return combined(a, b, [](const Rational& x, const Rational& y) { return x + y; });
}

Exacts operator*(const Exacts& a, const Exacts& b) {
  if (is_all(a, 0) || is_all(b, 0)) return {};
  return combined(a, b, [](const Rational& x, const Rational& y) { return x * y; });
}

Exacts inverse(const Exacts& nonzero) {
  require(std::ranges::count(nonzero.values, 0) == 0, "a divisor can be zero");
  return map_arrays<Rational>([](const Rational& x) { return Rational(1 / x); }, nonzero);
}

bool is_all(const Exacts& values, int number) {
  return std::ranges::count(values.values, number) == std::ssize(values.values);
}

bool is_positive(const Exacts& values) {
  return std::ranges::all_of(values.values, [](const Rational& x) { return x > 0; });
}

bool is_whole(const Exacts& values) {
  return std::ranges::all_of(values.values, [](const Rational& x) { return x.get_den() == 1; });
}

bool fits(const Shape& part, const Shape& whole) {
  return element_count(part) == 1 ? part.size() <= whole.size() : broadcast(part, whole) == whole;
}

Exacts compacted(Exacts values) { return without_idle_axes(std::move(values)); }

Exacts constant_along(const Exacts& values, const std::vector<int>& axes, size_t rank) {
  if (values.is_scalar()) return Exacts(values.values[0]);
  require(values.shape.size() <= rank, "a coefficient has too many axes");
  Exacts result(with_rank(values.shape, rank), values.values);
  for (const int axis : axes) {
    require(drop_if_idle(result, axis), "a scale varies along an axis that is summed or searched");
  }
  return result;
}

Exacts chosen(const std::vector<Rational>& choices, const Shape& shape,
              const std::function<int64_t(int64_t)>& choose) {
  Array<int32_t> places(shape, std::vector<int32_t>(element_count(shape)));
  for (int64_t i = 0; i < std::ssize(places.values); ++i) {
    places.values[i] = static_cast<int32_t>(choose(i));
  }
  return without_idle_axes(map_arrays<Rational>([&](int32_t place) { return choices[place]; },
                                                without_idle_axes(std::move(places))));
}

Exacts exact_values(const Tensor& tensor) {
  require(tensor.type() != DataType::UInt64, "a uint64 is used as a number");
  if (is_integer(tensor.type())) {
    return map_arrays<Rational>(
        [](int64_t x) { return x; },
        without_idle_axes(Array<int64_t>(tensor.shape(), tensor.integers())));
  }
  const auto finite = [](double x) {
    require(std::isfinite(x), "a value that is not finite is used as a number");
    return x;
  };
  return map_arrays<Rational>(finite,
                              without_idle_axes(Array<double>(tensor.shape(), tensor.reals())));
}

}  // namespace exactq::prover
