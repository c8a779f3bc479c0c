#include "engine/general/reduce.hpp"

#include "engine/general/movement.hpp"
#include "engine/parallel.hpp"

namespace exactq::engine::general {
namespace {

constexpr int64_t kChunk = 4096;

DataType type_of(const Folding& folding) {
  return folding.in_float ? DataType::Float32 : DataType::Float64;
}

template <class T>
void fold_rows(const Operand& x, AxisSplit split, const Folding& folding, Tensor& result) {
  const Reader<T> reader(x, x.codes.shape(), folding.kernels);
  const int64_t length = split.length;
  const int64_t at_once = std::clamp<int64_t>(kChunk / length, 1, split.outer);
  for_ranges(split.outer, length, [&](int64_t row, int64_t end) {
    const Scratch<T> scratch(at_once * length);
    for (; row < end; row += at_once) {
      const int64_t rows = std::min(at_once, end - row);
      arithmetic<T>(folding.kernels)
          .fold_rows(folding.kind, reader.read_dense(row * length, rows * length, scratch.get()),
                     rows, length, &result.elements<T>()[row]);
    }
    return true;
  });
}

// A strip of columns at a time, and of that a few rows, which join the totals so far in the first.
template <class T>
void fold_columns(const Operand& x, AxisSplit split, const Folding& folding, Tensor& result) {
  const Reader<T> reader(x, x.codes.shape(), folding.kernels);
  const int64_t width = std::min(split.inner, kChunk / 8);
  const int64_t strips = (split.inner + width - 1) / width;
  const int64_t at_once = std::min(kChunk / width, split.length);
  for_ranges(split.outer * strips, split.length * width, [&](int64_t task, int64_t end) {
    const Scratch<T> scratch((at_once + 1) * width);
    const auto load = [&](int64_t begin, int64_t count, T* to) {
      const T* values = reader.read_dense(begin, count, to);
      if (values != to) std::copy_n(values, count, to);
    };
    for (; task < end; ++task) {
      const int64_t column = task % strips * width;
      const int64_t count = std::min(width, split.inner - column);
      const int64_t start = task / strips * split.length * split.inner + column;
      load(start, count, scratch.get());
      for (int64_t row = 1; row < split.length; row += at_once) {
        const int64_t rows = std::min(at_once, split.length - row);
        if (strips == 1) load(start + row * width, rows * width, &scratch[width]);
        for (int64_t i = 0; i < rows && strips > 1; ++i) {
          load(start + (row + i) * split.inner, count, &scratch[(i + 1) * width]);
        }
        arithmetic<T>(folding.kernels)
            .fold_columns(folding.kind, scratch.get(), rows + 1, width, scratch.get(), count);
      }
      std::copy_n(scratch.get(), count,
                  &result.elements<T>()[task / strips * split.inner + column]);
    }
    return true;
  });
}

Tensor reduce_span(const Operand& x, int first, int end, const Folding& folding) {
  Shape shape = x.codes.shape();
  const AxisSplit split = split_at(shape, first, end);
  std::fill(shape.begin() + first, shape.begin() + end, 1);
  Tensor result(type_of(folding), std::move(shape));
  const auto by_rows = folding.in_float ? fold_rows<float> : fold_rows<double>;
  const auto by_columns = folding.in_float ? fold_columns<float> : fold_columns<double>;
  (split.inner == 1 ? by_rows : by_columns)(x, split, folding, result);
  return result;
}

template <class T>
bool pool_axis(const Tensor& x, int axis, const op::WindowAxis& window, const Folding& folding,
               Tensor& result) {
  const AxisSplit split = split_at(x.shape(), axis);
  const int64_t outputs = result.shape()[axis];
  const bool needs_a_tap = folding.kind == real::Fold::Min || folding.kind == real::Fold::Max;
  return for_ranges(
      split.outer * outputs, window.size * split.inner, [&](int64_t row, int64_t end) {
        for (; row < end; ++row) {
          const Taps taps = taps_within(window, row % outputs, 0, split.length);
          if (taps.count == 0 && needs_a_tap) return false;
          const int64_t start = (row / outputs * split.length + taps.first_position) * split.inner;
          arithmetic<T>(folding.kernels)
              .fold_columns(folding.kind, &x.elements<T>()[start], taps.count,
                            window.dilation * split.inner, &result.elements<T>()[row * split.inner],
                            split.inner);
        }
        return true;
      });
}

}  // namespace

Tensor reduce(Operand x, const std::vector<int>& axes, const Folding& folding) {
  for (size_t end = axes.size(), first = end; end > 0; end = first) {
    for (--first; first > 0 && axes[first - 1] + 1 == axes[first];) --first;
    x = {reduce_span(x, axes[first], axes[end - 1] + 1, folding)};
  }
  return recode(x, type_of(folding), 0, folding.kernels);
}

Taps taps_within(const op::WindowAxis& axis, int64_t output, int64_t begin, int64_t end) {
  const int64_t start = output * axis.stride - axis.pad_begin;
  const auto taps_before = [&](int64_t position) {
    return std::clamp<int64_t>((position - start + axis.dilation - 1) / axis.dilation, 0,
                               axis.size);
  };
  const int64_t skipped = taps_before(begin);
  const int64_t count = taps_before(end) - skipped;
  return {count == 0 ? begin : start + skipped * axis.dilation, count};
}

// A window's fold is one along each axis in turn. With the batch and the channels moved last, each
// of those runs over whole vectors.
std::optional<Tensor> pool(const Operand& x, const op::Window& window, const Shape& shape,
                           const Folding& folding) {
  const int64_t planes = shape[0] * shape[1];
  Shape sizes(x.codes.shape().begin() + 2, x.codes.shape().end());
  sizes.push_back(planes);
  Tensor values = recode({transpose(x.codes, planes, x.codes.size() / planes, sizes), x.zero_point},
                         type_of(folding), 0, folding.kernels);
  const auto along = folding.in_float ? pool_axis<float> : pool_axis<double>;
  for (int axis = 0; axis < std::ssize(window); ++axis) {
    sizes[axis] = shape[axis + 2];
    Tensor pooled(values.type(), sizes);
    if (!along(values, axis, window[axis], folding, pooled)) return std::nullopt;
    values = std::move(pooled);
  }
  return transpose(values, values.size() / planes, planes, shape);
}

}  // namespace exactq::engine::general
