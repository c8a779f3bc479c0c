#include <algorithm>

#include "graph/ops/readers.hpp"
#include "graph/ops/steps.hpp"

namespace exactq::ops {
namespace {

// Ones on and above the diagonal where column - row is `diagonal`, or on and below it.
Operand triangle(NodeReader& node, DataType type, int64_t rows, int64_t columns, int64_t diagonal,
                 bool upper) {
  node.reserve_tensor(type, {rows, columns});
  Tensor ones = Tensor::zeros(type, {rows, columns});
  diagonal = std::clamp(diagonal, -rows, columns);
  with_storage_type(type, [&]<class T>(T) {
    for (int64_t row = 0; row < rows; ++row) {
      const std::span<T> line = ones.elements<T>().subspan(row * columns, columns);
      const int64_t edge = std::clamp<int64_t>(row + diagonal + (upper ? 0 : 1), 0, columns);
      std::ranges::fill(upper ? line.subspan(edge) : line.first(edge), T{1});
    }
  });
  return node.constant(std::move(ones));
}

int64_t scalar_value(NodeReader& node, const Operand& x, std::string_view what) {
  return node.value_of(as_scalar(node, x, what)).integer_at(0);
}

}  // namespace

void read_trilu(NodeReader& node) {
  const Operand x = node.input(0);
  require_rank_at_least(x, 2);
  const Operand diagonal = node.optional_input(1);
  const Operand kept =
      triangle(node, Bool, x.shape[x.rank() - 2], x.shape.back(),
               diagonal ? scalar_value(node, diagonal, "k") : 0, node.flag("upper", true));
  node.output(where(node, kept, x, node.filled(x.type, {}, 0)));
}

// A product with a triangle of ones, which suits the short sums that number a sequence's tokens.
void read_cumulative_sum(NodeReader& node) {
  const Operand x = node.input(0);
  // The triangle's zeros would meet infinities that the sum leaves out.
  if (is_float(x.type)) throw Unsupported("a cumulative sum of floats is not supported");
  const int axis = checked_axis(scalar_value(node, node.input(1), "axis"), x.rank());
  const bool reverse = node.flag("reverse");
  const int64_t skipped = node.flag("exclusive") ? 1 : 0;
  const auto [outer, length, inner] = split_at(x.shape, axis);
  const Operand terms =
      triangle(node, x.type, length, length, reverse ? skipped : -skipped, reverse);
  Operand sums =
      node.reshape(matmul(node, terms, node.reshape(x, {outer, length, inner})), x.shape);
  sums.unquantized = x.unquantized;
  node.output(sums);
}

}  // namespace exactq::ops
