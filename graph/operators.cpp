#include "graph/operators.hpp"

namespace exactq {

bool is_elementwise(const Operator& op) {
  return is_any_of<op::Affine, op::Unary, op::Binary, op::Sum, op::Clip, op::Where,
                   op::BatchNormalize>(op);
}

}  // namespace exactq
