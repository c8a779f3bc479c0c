#pragma once

#include <span>
#include <vector>

#include "graph/region.hpp"

// The one right answer, as docs/meaning.md defines it. Every function may be called from several
// threads at once, and throws NoMeaning or Undecided with the name of the node.
namespace exactq::oracle {

enum class Path : uint8_t {
  Filtered,  // Tries integer sums and double intervals first. They cannot change a result.
  Wide,      // As Filtered, but treats every region as deep, and so works in pairs of doubles.
  Plain,     // Rationals and MPFR intervals alone.
};

// The region's output. `tensors` holds its inputs; constants are taken from the graph.
Tensor evaluate(const Graph& graph, const Region& region, const Tensors& tensors);
Tensor evaluate_by(Path path, const Graph& graph, const Region& region, const Tensors& tensors);

// The output's elements at the row-major `indices` alone, as a tensor of rank 1. The work follows
// what those elements depend on, not the size of the region.
Tensor evaluate_elements(const Graph& graph, const Region& region, const Tensors& tensors,
                         std::span<const int64_t> indices);

// As evaluate(), for a region of elementwise operators, where an element with no meaning is no
// error: it is zero in the result, and its index is listed.
struct PartialResult {
  Tensor values;
  std::vector<int64_t> meaningless;
};
PartialResult evaluate_where_defined(const Graph& graph, const Region& region,
                                     const Tensors& tensors);

}  // namespace exactq::oracle
