#include "oracle/indexing/contraction.hpp"

#include "oracle/indexing/lanes.hpp"

namespace exactq::oracle {
namespace {

// A batch is one group of one image, a row is an output channel, and a column is a position.
Contraction convolution(const op::Conv& conv, const Site& site) {
  const Shape& x = site.shape(0);
  const Shape& y = site.output().shape;
  const auto rank = static_cast<int>(x.size());
  const int64_t channels = x[1] / conv.groups;
  const int64_t rows = y[1] / conv.groups;
  const int64_t plane = element_count(spatial(x));
  Windows windows(conv.window, spatial(x), spatial(y), conv.transposed);
  const int64_t taps = windows.taps();

  Contraction::Factor weights{.operand = 1,
                              .channel_stride = conv.transposed ? rows * taps : taps,
                              .stride = conv.transposed ? taps : channels * taps,
                              .summed_axes = axis_range(2, rank)};
  weights.start.add_outer_axis(conv.groups, rows * channels * taps);
  weights.start.add_outer_axis(x[0], 0);
  Contraction::Factor image{
      .operand = 0, .channel_stride = plane, .stride = 0, .summed_axes = axis_range(2, rank)};
  image.start.add_outer_axis(x[0] * conv.groups, channels * plane);
  if (channels > 1) {
    weights.summed_axes.push_back(conv.transposed ? 0 : 1);
    image.summed_axes.push_back(1);
  }
  return {x[0] * conv.groups,        rows,
          element_count(spatial(y)), channels,
          std::move(windows),        std::move(weights),
          std::move(image)};
}

Contraction::Factor matrix(const Site& site, int operand, bool sums_last_axis) {
  const Shape& shape = site.shape(operand);
  const Shape& output = site.output().shape;
  const auto rank = static_cast<int>(shape.size());
  Contraction::Factor factor{.operand = operand,
                             .channel_stride = sums_last_axis ? 1 : shape.back(),
                             .stride = sums_last_axis ? shape.back() : 1,
                             .summed_axes = {sums_last_axis ? rank - 1 : rank - 2}};
  int64_t stride = shape[rank - 2] * shape[rank - 1];
  for (size_t back = 3; back <= output.size(); ++back) {
    const int64_t size = back <= shape.size() ? shape[shape.size() - back] : 1;
    factor.start.add_outer_axis(output[output.size() - back], size == 1 ? 0 : stride);
    stride *= size;
  }
  return factor;
}

Contraction matrix_product(const Site& site, bool transpose_a, bool transpose_b) {
  const Shape& y = site.output().shape;
  Contraction::Factor a = matrix(site, 0, !transpose_a);
  Contraction::Factor b = matrix(site, 1, transpose_b);
  const int64_t columns = y.back();
  // A window of one tap steps from column to column.
  Windows windows({{.stride = b.stride}}, Shape{columns * b.stride}, Shape{columns});
  const int64_t channels = site.shape(0)[a.summed_axes[0]];
  return {element_count(std::span(y).first(y.size() - 2)),
          y[y.size() - 2],
          columns,
          channels,
          std::move(windows),
          std::move(a),
          std::move(b)};
}

}  // namespace

std::optional<Contraction> Contraction::of(const Site& site) {
  const Operator& op = site.node.op;
  if (const auto* conv = std::get_if<op::Conv>(&op)) return convolution(*conv, site);
  if (const auto* gemm = std::get_if<op::Gemm>(&op)) {
    return matrix_product(site, gemm->transpose_a, gemm->transpose_b);
  }
  if (std::holds_alternative<op::MatMul>(op)) return matrix_product(site, false, false);
  return std::nullopt;
}

}  // namespace exactq::oracle
