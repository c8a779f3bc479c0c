#pragma once

#include <functional>

#include "graph/region.hpp"
#include "prover/pairing/symbol.hpp"

namespace exactq::prover::pairing {

using SymbolSource = std::function<Symbol(ValueId)>;

// A region's output, given the symbols of its inputs. `plan` may be null; if it is not, it must be
// proved to compute the region exactly, and have only Integer steps and no parameters.
Symbol execute(Algebra& algebra, const Graph& graph, const Region& region, const plan::Plan* plan,
               const SymbolSource& input);

// The symbol with its values changed by `amount`, as far as its type allows.
Symbol nudged(Algebra& algebra, const Symbol& x, DataType type, int64_t amount);

}  // namespace exactq::prover::pairing
