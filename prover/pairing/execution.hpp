#pragma once

#include <functional>

#include "graph/region.hpp"
#include "prover/pairing/symbol.hpp"

namespace exactq::prover::pairing {

using SymbolSource = std::function<Symbol(ValueId)>;

// A region's output, given the symbols of its inputs. Nodes always have terms, if only opaque ones.
Symbol execute_nodes(Algebra& algebra, const Graph& graph, const Region& region,
                     const SymbolSource& input);

// The same by a plan that is proved to compute the region exactly, and has no parameters. Nothing
// if a step has no term.
std::optional<Symbol> execute_plan(Algebra& algebra, const plan::Plan& plan,
                                   const SymbolSource& input);

// The symbol with its values changed by `amount`, as far as its type allows.
Symbol nudged(Algebra& algebra, const Symbol& x, DataType type, int64_t amount);

}  // namespace exactq::prover::pairing
