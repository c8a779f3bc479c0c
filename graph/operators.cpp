#include "graph/operators.hpp"

namespace exactq {
namespace {

template <class... Ops>
bool is_any_of(const Operator& op) {
  return (std::holds_alternative<Ops>(op) || ...);
}

}  // namespace

bool is_elementwise(const Operator& op) {
  return is_any_of<op::Affine, op::Unary, op::Binary, op::Sum, op::Clip, op::Where,
                   op::BatchNormalize>(op);
}

}  // namespace exactq
