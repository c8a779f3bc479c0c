#include "engine/workspace.hpp"

namespace exactq::engine {
namespace {

bool runs_along(const View& view, int axis) { return axis < 0 || view.strides[axis] <= 1; }

}  // namespace

View Workspace::allocate(Encoding encoding, const Dims& shape, const Order& order) {
  Memory memory = take(shape.product() * element_size(encoding.type));
  std::byte* const data = memory.get();
  return {std::move(memory), data, encoding, shape, dense_strides(shape, order), true};
}

void Workspace::copy(const View& from, const View& to) {
  Tiling tiling(to);
  tiling.include(from.strides);
  const int axis = tiling.column_axis();
  if (axis >= 0 && to.strides[axis] != 1) {
    // A slice that is one element wide: its elements are rows.
    return tiling.for_each(1, [&](const Tile& tile) {
      for (int64_t row = 0; row < tile.extent.rows; ++row) {
        copy_tile({tile.part(row, 0, 1).first, {tile.extent.columns, 1}, axis, -1}, from, to);
      }
    });
  }
  if (!from.encoding.has_same_bits(to.encoding) && !runs_along(from, axis)) {
    // Conversions work along rows, so the elements move first.
    return copy(copy_of(from, from.encoding, to.order()), to);
  }
  tiling.for_each(runs_along(from, axis) ? 0.02 : 0.1,
                  [&](const Tile& tile) { copy_tile(tile, from, to); });
}

void Workspace::copy_tile(const Tile& tile, const View& from, const View& to) const {
  kernels::Operand operand = tile.operand(from);
  operand.zero_point -= to.encoding.zero_point;
  const auto kernel = from.encoding.has_same_bits(to.encoding) ? kernels_.copy : kernels_.convert;
  kernel(tile.extent, operand, tile.result(to));
}

View Workspace::copy_of(const View& view, Encoding encoding, const Order& order) {
  View result = allocate(encoding, view.shape, order);
  copy(view, result);
  return result;
}

View Workspace::dense(const View& view, Encoding encoding, const Order& order) {
  if (!view.encoding.has_same_bits(encoding) || !view.is_dense(order)) {
    return copy_of(view, encoding, order);
  }
  View result = view;
  result.encoding = encoding;
  result.strides = dense_strides(view.shape, order);
  return result;
}

View Workspace::reshape(const View& view, const Dims& shape) {
  if (std::optional<View> same = view.reshaped(shape)) return *std::move(same);
  return *copy_of(view, view.encoding, row_major(view.rank())).reshaped(shape);
}

View Workspace::as_bytes(const View& view, Range range) {
  if (view.has_slack && view.encoding.element() == kernels::Element::UInt8) return view;
  return copy_of(view, view.holds_bytes() ? unsigned_encoding(view) : encoding_for(range),
                 view.order());
}

View Workspace::pixels_of(const View& bytes) {
  const Order order = channels_last(bytes.rank());
  return bytes.has_slack ? dense(bytes, unsigned_encoding(bytes), order)
                         : copy_of(bytes, unsigned_encoding(bytes), order);
}

View Workspace::as_unsigned(const View& bytes) {
  return bytes.encoding.element() == kernels::Element::UInt8 ? bytes : as_bytes(bytes, {});
}

View Workspace::align_with(const View& result, const View& operand) {
  View wide = operand.broadcast_to(result.shape);
  if (runs_along(wide, Tiling(result).column_axis())) return wide;
  for (int axis = 0; axis < wide.rank(); ++axis) {
    if (wide.strides[axis] == 0) wide.shape[axis] = 1;
  }
  return copy_of(wide, wide.encoding, result.order()).broadcast_to(result.shape);
}

Tensor Workspace::to_tensor(const View& view, Encoding encoding, const Shape& shape) {
  const View laid_out = dense(view, encoding, row_major(view.rank()));
  return {encoding.type, shape, Memory(laid_out.memory, laid_out.data)};
}

Encoding unsigned_encoding(const View& bytes) {
  const bool has_sign = bytes.encoding.element() == kernels::Element::Int8;
  return {DataType::UInt8, bytes.encoding.zero_point + (has_sign ? 128 : 0)};
}

Order order_for(const Dims& shape, std::span<const View> operands) {
  for (const View& operand : operands) {
    if (operand.shape == shape) return operand.order();
  }
  return row_major(shape.rank());
}

}  // namespace exactq::engine
