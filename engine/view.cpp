#include "engine/view.hpp"

namespace exactq::engine {

kernels::Element element_of(DataType type) {
  using enum kernels::Element;
  if (type == DataType::Float16) return Float16;
  if (type == DataType::BFloat16) return BFloat16;
  if (type == DataType::Float32) return Float32;
  if (type == DataType::Float64) return Float64;
  const bool has_sign = is_signed(type);
  switch (element_size(type)) {
    case 1:
      return has_sign ? Int8 : UInt8;
    case 2:
      return has_sign ? Int16 : UInt16;
    case 4:
      return has_sign ? Int32 : UInt32;
    default:
      return has_sign ? Int64 : UInt64;
  }
}

kernels::Element Encoding::element() const {
  using enum kernels::Element;
  const int size = element_size(type);
  if (size < 8 && is_integer(type)) return element_of(type);
  return size == 1 ? UInt8 : size == 2 ? UInt16 : size == 4 ? UInt32 : Int64;
}

Encoding encoding_for(Range range) {
  using enum DataType;
  if (range_of(UInt8).contains(range)) return {UInt8, 0};
  if (range_of(Int8).contains(range)) return {UInt8, 128};
  if (range.high <= range.low + 255) return {UInt8, -range.low};
  for (const DataType type : {UInt16, Int16, Int32}) {
    if (range_of(type).contains(range)) return {type, 0};
  }
  return {Int64, 0};
}

Order View::order() const {
  // An axis that does not move through memory goes outermost.
  const auto step = [&](int64_t axis) {
    return shape[axis] == 1 || strides[axis] == 0 ? INT64_MAX : strides[axis];
  };
  Order axes = row_major(rank());
  for (int i = 1; i < rank(); ++i) {
    for (int j = i; j > 0 && step(axes[j - 1]) < step(axes[j]); --j)
      std::swap(axes[j - 1], axes[j]);
  }
  return axes;
}

bool View::is_dense(const Order& order) const {
  const Dims dense = dense_strides(shape, order);
  for (int axis = 0; axis < rank(); ++axis) {
    if (shape[axis] != 1 && strides[axis] != dense[axis]) return false;
  }
  return true;
}

View View::broadcast_to(const Dims& to) const {
  return {memory, data, encoding, to, stretched_strides(shape, strides, to), has_slack};
}

View View::slice(int axis, int64_t first, int64_t count) const {
  View part = *this;
  part.data = at(first * strides[axis]);
  part.shape[axis] = count;
  return part;
}

std::optional<View> View::reshaped(const Dims& to) const {
  View result{memory, data, encoding, to, to, has_slack};
  // From the innermost axis out, each new axis takes its share of a run of evenly spaced elements.
  int64_t run_length = 1;
  int64_t run_stride = 1;
  int next = rank();
  for (int axis = to.rank(); axis-- > 0;) {
    while (run_length % to[axis] != 0) {
      if (shape[--next] == 1) continue;
      if (run_length == 1) run_stride = strides[next];
      if (strides[next] != run_length * run_stride) return std::nullopt;
      run_length *= shape[next];
    }
    result.strides[axis] = run_stride;
    run_length /= to[axis];
    run_stride *= to[axis];
  }
  return result;
}

View view_of(const Tensor& tensor) {
  const auto owner = std::make_shared<Tensor>(tensor);
  std::byte* const data = owner->bytes().data();
  const Dims shape = tensor.shape().size() <= kMaxRank ? Dims(tensor.shape()) : Dims{tensor.size()};
  return {Memory(owner, data),
          data,
          {tensor.type(), 0},
          shape,
          dense_strides(shape, row_major(shape.rank()))};
}

}  // namespace exactq::engine
