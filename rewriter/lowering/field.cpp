#include "rewriter/lowering/field.hpp"

#include <algorithm>

#include "rewriter/lowering/short_product.hpp"

namespace exactq::rewriter {

Field::Field() {
  static const Rational zero;
  values = {&zero, 1};
}

Field::Field(Array<Rational> array)
    : shape(std::move(array.shape)),
      owner_(std::make_shared<std::vector<Rational>>(std::move(array.values))) {
  values = *owner_;
}

void check_field_size(const Shape& shape) {
  constexpr int64_t kMostValues = int64_t{1} << 17;
  if (!is_list(shape) && element_count(shape) > kMostValues) throw Outgrown{};
}

Field operator+(const Field& a, const Field& b) {
  if (is_everywhere(a, 0)) return b;
  if (is_everywhere(b, 0)) return a;
  return compacted(
      map_fields<Rational>([](const Rational& x, const Rational& y) { return x + y; }, a, b));
}

Field operator*(const Field& a, const Field& b) {
  if (is_everywhere(a, 0) || is_everywhere(b, 0)) return {};
  if (is_everywhere(a, 1)) return b;
  if (is_everywhere(b, 1)) return a;
  const Shape shape = joint_shape(a, b);
  std::vector<Rational> products(element_count(shape));
  for (int64_t i = 0; i < std::ssize(products); ++i)
    set_to_product(products[i], a.at(i, shape), b.at(i, shape));
  return compacted(Array(shape, std::move(products)));
}

Field operator-(const Field& a) {
  return map_fields<Rational>([](const Rational& x) { return -x; }, a);
}

bool is_everywhere(const Field& field, int value) {
  return std::ranges::all_of(field.values, [&](const Rational& x) { return x == value; });
}

bool is_whole(const Field& field) {
  return std::ranges::all_of(field.values, [](const Rational& x) { return x.get_den() == 1; });
}

bool is_list(const Shape& shape) { return std::ssize(shape) - std::ranges::count(shape, 1) <= 1; }

bool varies_along(const Field& field, const std::vector<int>& axes, size_t rank) {
  if (field.is_scalar()) return false;
  const Shape shape = with_rank(field.shape, rank);
  return std::ranges::any_of(axes, [&](int axis) { return shape[axis] != 1; });
}

Field field_of(const Tensor& tensor) {
  if (is_integer(tensor.type())) {
    const Array<int64_t> values = compacted(Array<int64_t>(tensor.shape(), tensor.integers()));
    return map_fields<Rational>([](int64_t x) { return x; }, values);
  }
  const Array<double> values = compacted(Array<double>(tensor.shape(), tensor.reals()));
  return map_fields<Rational>([](double x) { return x; }, values);
}

Field field_along(std::vector<Rational> values, int axis, size_t rank) {
  Shape shape(rank - axis, 1);
  shape.front() = std::ssize(values);
  return compacted(Array(std::move(shape), std::move(values)));
}

}  // namespace exactq::rewriter
