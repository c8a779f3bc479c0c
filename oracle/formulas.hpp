#pragma once

#include <memory>

#include "oracle/ops/operands.hpp"

namespace exactq::oracle {

class Settler;

// The elements of a node's output, by its operator's formula. A real element with no meaning throws
// NoMeaning; where an interval cannot tell, `settler` does.
std::unique_ptr<Source<Interval>> source_for(const Operands<Interval>& in, Settler& settler);
std::unique_ptr<Source<Ball>> source_for(const Operands<Ball>& in, Settler& settler);
std::unique_ptr<Source<Exact>> source_for(const Operands<Exact>& in, Settler& settler);

}  // namespace exactq::oracle
