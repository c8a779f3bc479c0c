#include "graph/ops/readers.hpp"
#include "graph/ops/steps.hpp"

namespace exactq::ops {
namespace {

void require_same_depth(const Operand& a, const Operand& b, int64_t a_depth, int64_t b_depth) {
  if (a_depth != b_depth)
    throw BadInput("cannot multiply {} by {}", to_string(a.shape), to_string(b.shape));
}

Shape batch_of(const Operand& matrices) {
  return {matrices.shape.begin(), matrices.shape.end() - 2};
}

}  // namespace

Operand factor(NodeReader& node, const Operand& x) { return x.unquantized ? node.stored(x) : x; }

Operand matmul(NodeReader& node, const Operand& a, const Operand& b) {
  require_rank_at_least(a, 1);
  require_rank_at_least(b, 1);
  // A vector is a row on the left and a column on the right; the result lacks that axis.
  const Operand left = a.rank() == 1 ? node.reshape(a, {1, a.size()}) : a;
  const Operand right = b.rank() == 1 ? node.reshape(b, {b.size(), 1}) : b;
  require_same_depth(a, b, left.shape.back(), right.shape[right.rank() - 2]);
  Shape shape = checked_broadcast(batch_of(left), batch_of(right));
  shape.insert(shape.end(), {left.shape[left.rank() - 2], right.shape.back()});
  const Operand product = node.emit(op::MatMul{}, {left, right}, a.type, shape);
  if (a.rank() == 1) shape.erase(shape.end() - 2);
  if (b.rank() == 1) shape.pop_back();
  return node.reshape(product, std::move(shape));
}

Operand gemm(NodeReader& node, const op::Gemm& op, const Operand& a, const Operand& b,
             const Operand& c) {
  require_count(a.rank(), 2, "A's shape");
  require_count(b.rank(), 2, "B's shape");
  require_same_depth(a, b, a.shape[op.transpose_a ? 0 : 1], b.shape[op.transpose_b ? 1 : 0]);
  const Shape shape{a.shape[op.transpose_a ? 1 : 0], b.shape[op.transpose_b ? 0 : 1]};
  if (c) require_broadcasts_to(c, shape, "bias");
  return node.emit(op, {a, b, c}, a.type, shape);
}

void read_matmul(NodeReader& node) {
  const Operand a = factor(node, node.input(0));
  node.output(matmul(node, a, factor(node, node.input(1))));
}

void read_gemm(NodeReader& node) {
  const Operand a = factor(node, node.input(0));
  const Operand b = factor(node, node.input(1));
  const Operand c = node.optional_input(2);
  const op::Gemm op{node.real("alpha", 1), node.real("beta", 1), node.flag("transA"),
                    node.flag("transB")};
  if (node.opset() >= 29 && a.rank() != 2 && a.rank() != 0)
    throw Unsupported("an A that is no matrix is not supported");
  // A beta of zero leaves C out, even if it is infinite or NaN.
  const Operand y = gemm(node, op, a, b, op.beta == 0 ? Operand() : factor(node, c));
  if (c) require_broadcasts_to(c, y.shape, "bias");
  node.output(y);
}

}  // namespace exactq::ops
