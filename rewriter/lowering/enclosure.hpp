#pragma once

#include <map>

#include "rewriter/lowering/lowering.hpp"

namespace exactq::rewriter {

// Encloses the values that have no affine type, starting from those that have one.
class Encloser {
 public:
  explicit Encloser(Lowering& lowering) : lowering_(lowering) {}

  // A slot that holds or encloses a real value or a stored input.
  Slot enclose(ValueId value);

  // The node's operator on its enclosed inputs.
  Slot apply(const Node& node, plan::Domain domain, Range range = {});

 private:
  Slot enclose_real(ValueId value);
  Slot add(Operator op, std::vector<Slot> operands, const Shape& shape);

  Lowering& lowering_;
  std::map<ValueId, Slot> slots_;
};

}  // namespace exactq::rewriter
