#include "engine/general/products.hpp"

#include "engine/general/movement.hpp"
#include "engine/parallel.hpp"

namespace exactq::engine::general {
namespace {

// The right factor is taken this many columns at a time, so that it stays in cache.
constexpr int64_t kPanelColumns = 64;
constexpr int64_t kPad = -1;

// `count` matrix products of one size, whose outputs follow one another.
struct Batch {
  int64_t count;
  int64_t rows;
  int64_t depth;
  int64_t columns;
};

// make_packer() gives each task a pack(product, first column, columns, panel), which writes those
// columns of that product's right factor densely and returns its left factor.
template <class MakePacker>
void multiply_panels(Batch batch, MakePacker make_packer, Operand& result,
                     const real::Kernels& kernels) {
  constexpr int64_t kBandRows = 256;
  const Writer<double> writer(result, kernels);
  const int64_t width = std::min(kPanelColumns, batch.columns);
  const int64_t height = std::min(kBandRows, batch.rows);
  const int64_t panels = (batch.columns + width - 1) / width;
  const int64_t bands = (batch.rows + height - 1) / height;
  const int64_t cost = height * batch.depth * width / 8;
  for_ranges(batch.count * panels * bands, cost, [&](int64_t first, int64_t end) {
    auto pack = make_packer();
    const Scratch<double> panel(batch.depth * width);
    const Scratch<double> sums(height * width);
    const double* left = nullptr;
    for (int64_t task = first; task < end; ++task) {
      const int64_t product = task / bands % batch.count;
      const int64_t column = task / bands / batch.count * width;
      const int64_t row = task % bands * height;
      const int64_t columns = std::min(width, batch.columns - column);
      const int64_t rows = std::min(height, batch.rows - row);
      if (task == first || row == 0) left = pack(product, column, columns, panel.get());
      kernels.multiply_matrices(
          {rows, batch.depth, columns, left + row * batch.depth, panel.get(), sums.get()});
      const int64_t start = (product * batch.rows + row) * batch.columns + column;
      if (panels == 1) writer.write(start, rows * columns, sums.get());
      for (int64_t i = 0; i < rows && panels > 1; ++i) {
        writer.write(start + i * batch.columns, columns, &sums[i * columns]);
      }
    }
    return true;
  });
}

// The input position on one axis that a tap brings to an output position, or kPad.
int64_t source_of(const op::WindowAxis& axis, bool transposed, int64_t output, int64_t tap,
                  int64_t size) {
  const int64_t reach = tap * axis.dilation - axis.pad_begin;
  if (transposed && (output - reach) % axis.stride != 0) return kPad;
  const int64_t source = transposed ? (output - reach) / axis.stride : output * axis.stride + reach;
  return source >= 0 && source < size ? source : kPad;
}

// For each tap in turn, where in an input plane each of some consecutive outputs finds it, or kPad.
std::vector<int64_t> tap_sources(const op::Conv& op, const Shape& input, const Shape& output,
                                 int64_t first, int64_t count) {
  std::vector<int64_t> sources(count, 0);
  std::vector<int64_t> along_axis(count);
  int64_t step = element_count(std::span(output).subspan(2));
  for (size_t axis = 0; axis < op.window.size(); ++axis) {
    const op::WindowAxis& window = op.window[axis];
    const int64_t size = input[axis + 2];
    const int64_t taps_before = std::ssize(sources) / count;
    step /= output[axis + 2];
    std::vector<int64_t> extended(sources.size() * window.size);
    for (int64_t tap = 0; tap < window.size; ++tap) {
      for (int64_t i = 0; i < count; ++i) {
        const int64_t position = (first + i) / step % output[axis + 2];
        along_axis[i] = source_of(window, op.transposed, position, tap, size);
      }
      for (int64_t before = 0; before < taps_before; ++before) {
        const int64_t* outer = &sources[before * count];
        int64_t* both = &extended[(before * window.size + tap) * count];
        for (int64_t i = 0; i < count; ++i) {
          both[i] =
              outer[i] == kPad || along_axis[i] == kPad ? kPad : outer[i] * size + along_axis[i];
        }
      }
    }
    sources = std::move(extended);
  }
  return sources;
}

// As [outputs, inputs / groups, taps].
Tensor forward_weights(const op::Conv& op, const Operand& weights, const real::Kernels& kernels) {
  if (!op.transposed) return as_doubles(weights, kernels);
  const Shape& shape = weights.codes.shape();
  const int64_t inputs = shape[0] / op.groups;
  const int64_t taps = element_count(std::span(shape).subspan(2));
  const op::Move swap{{strided(op.groups, inputs * shape[1] * taps), strided(shape[1], taps),
                       strided(inputs, shape[1] * taps), strided(taps, 1)}};
  return as_doubles({move(swap, weights.codes, {}, shape), weights.zero_point}, kernels);
}

}  // namespace

void multiply(const op::MatMul&, const Operand& a, const Operand& b, Operand& result,
              const real::Kernels& kernels) {
  const auto leading = [](const Tensor& x) {
    return Shape(x.shape().begin(), x.shape().end() - 2);
  };
  const Shape from_a = leading(a.codes);
  const Shape from_b = leading(b.codes);
  const Shape products = leading(result.codes);
  const Batch batch{element_count(products), a.codes.shape().end()[-2], a.codes.shape().back(),
                    b.codes.shape().back()};
  const Tensor left = as_doubles(a, kernels);
  const Reader<double> right(b, b.codes.shape(), kernels);

  const auto pack = [&](int64_t product, int64_t column, int64_t columns, double* panel) {
    const int64_t first_row = broadcast_index(product, from_b, products) * batch.depth;
    for (int64_t row = 0; row < batch.depth; ++row, panel += columns) {
      const double* values =
          right.read_dense((first_row + row) * batch.columns + column, columns, panel);
      if (values != panel) std::copy_n(values, columns, panel);
    }
    return &left.elements<double>()[broadcast_index(product, from_a, products) * batch.rows *
                                    batch.depth];
  };
  multiply_panels(batch, [&] { return pack; }, result, kernels);
}

// Each image and group is one product, of its weights and the patches under its windows.
void multiply(const op::Conv& op, const Operand& x, const Operand& weights, Operand& result,
              const real::Kernels& kernels) {
  const Shape& input = x.codes.shape();
  const Shape& output = result.codes.shape();
  const Tensor images = as_doubles(x, kernels);
  const Tensor left = forward_weights(op, weights, kernels);
  const int64_t channels = input[1] / op.groups;
  const int64_t plane_size = images.size() / (input[0] * input[1]);
  const Batch batch{input[0] * op.groups, output[1] / op.groups, left.size() / output[1],
                    result.codes.size() / (output[0] * output[1])};

  const auto make_packer = [&] {
    return [&, sources = std::vector<int64_t>(), sources_column = int64_t{-1}](
               int64_t product, int64_t column, int64_t columns, double* panel) mutable {
      if (column != sources_column) sources = tap_sources(op, input, output, column, columns);
      sources_column = column;
      for (int64_t channel = 0; channel < channels; ++channel) {
        const double* plane =
            &images.elements<double>()[(product * channels + channel) * plane_size];
#pragma GCC unroll 4
        for (const int64_t source : sources) *panel++ = source == kPad ? 0 : plane[source];
      }
      return &left.elements<double>()[product % op.groups * batch.rows * batch.depth];
    };
  };
  multiply_panels(batch, make_packer, result, kernels);
}

}  // namespace exactq::engine::general
