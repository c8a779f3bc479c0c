#include "fuzz/generators/values.hpp"

#include "driver/samples.hpp"

namespace exactq::fuzz {

double near_value(double value, DataType type) {
  if (type == DataType::Float32 && std::fabs(value) < 0x1p127) return static_cast<float>(value);
  return representable(std::isnan(value) ? 1 : value, type);
}

double near_scale(double value, DataType type) {
  const double near = near_value(value, type);
  if (near != 0) return near;
  const FloatFormat format = format_of(type);
  return std::ldexp(1, format.min_exponent - format.precision + 1);
}

Extent extent_of(DataType code_type) {
  if (is_float(code_type)) return Extent::around(0, format_of(code_type).max);
  const Range range = range_of(code_type);
  return {static_cast<double>(range.low), static_cast<double>(range.high)};
}

Tensor random_integers(Choices& choose, DataType type, const Shape& shape, Range range) {
  const auto eighths_at_ends = choose.weighted<uint64_t>({{24, 0}, {5, 2}, {2, 6}, {1, 8}});
  const auto eighths_high = eighths_at_ends == 0 ? 0 : choose.pick<uint64_t>({4, 4, 0, 8});
  Random random = choose.stream();
  Tensor tensor(type, shape);
  with_storage_type(type, [&]<class T>(T) {
    for (T& element : tensor.elements<T>()) {
      const bool at_end = eighths_at_ends != 0 && random.below(8) < eighths_at_ends;
      const int64_t value = !at_end                          ? random.in(range)
                            : random.below(8) < eighths_high ? range.high
                                                             : range.low;
      element = static_cast<T>(value);
    }
  });
  return tensor;
}

Tensor random_codes(Choices& choose, DataType type, const Shape& shape) {
  return is_float(type) ? random_floats(choose, type, shape, extent_of(type))
                        : random_integers(choose, type, shape, range_of(type));
}

Tensor random_floats(Choices& choose, DataType type, const Shape& shape, Extent extent) {
  const double grid =
      choose.one_in(4) && extent.radius() > 0 ? std::ldexp(1, std::ilogb(extent.radius()) - 3) : 0;
  Random random = choose.stream();
  Tensor tensor(type, shape);
  for (int64_t i = 0; i < tensor.size(); ++i) {
    const double value = random.real(extent.low, extent.high);
    tensor.set_real(i, near_value(grid == 0 ? value : std::ceil(value / grid) * grid, type));
  }
  return tensor;
}

}  // namespace exactq::fuzz
