#pragma once

#include <optional>
#include <vector>

#include "engine/engine.hpp"
#include "engine/lookup.hpp"

namespace exactq::engine {

// Exporters spell an activation such as SiLU or Gelu as several regions. If each element of their
// result depends on just the same element of one tensor of bytes, they are one table. It is filled
// by running their plans on every code.
class ComposedTables {
 public:
  ComposedTables(const Graph& graph, const std::vector<Stage>& stages, Workspace& workspace);

  struct Table {
    ValueId source;
    Lookup lookup;
  };
  // Null if the stage is best run by its own plan.
  const Table* table_of(size_t stage) const { return tables_[stage].get(); }

  // Whether only stages with a table read this one's output.
  bool is_bypassed(size_t stage) const { return is_bypassed_[stage]; }

 private:
  std::vector<std::unique_ptr<Table>> tables_;
  std::vector<bool> is_bypassed_;
};

}  // namespace exactq::engine
