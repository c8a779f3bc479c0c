#pragma once

#include <functional>
#include <optional>
#include <string>
#include <variant>
#include <vector>

#include "graph/region.hpp"
#include "rewriter/plan/plan.hpp"

namespace exactq::rewriter {

// The exact entries of a table, given its tabulation graph.
struct TableEntries {
  Tensor values;
  std::vector<int64_t> meaningless;  // The entries whose input has no meaning.
};
using TableFiller = std::function<TableEntries(const Graph&)>;

// The same graph, written for a single operand, as stairs over its range and within bounds.
using StairFinder = std::function<Array<Stairs>(const Graph&, Range, const Array<Range>&)>;

enum class Goal : uint8_t {
  Speed,         // Whatever runs fastest on the engine.
  IntegersOnly,  // No Enclosure steps, at any cost in speed; for export.
};

struct Refusal {
  std::string reason;
};
using Outcome = std::variant<plan::Plan, Refusal>;

// The region's inputs that are not constants, but whose values its plan depends on.
std::vector<ValueId> parameters_of(const Graph& graph, const Region& region);

// `tensors` holds the values of the region's parameters. Only an export uses `find_stairs`.
Outcome lower(const Graph& graph, const Region& region, const Tensors& tensors,
              const TableFiller& fill_table, Goal goal = Goal::Speed,
              const StairFinder& find_stairs = {});

}  // namespace exactq::rewriter
