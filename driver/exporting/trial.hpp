#pragma once

#include <optional>
#include <string>

#include "rewriter/export/fragment.hpp"
#include "rewriter/export/source.hpp"
#include "rewriter/plan/plan.hpp"

namespace exactq {

// Runs the nodes that were written for a region against the region itself, both on the oracle.
class ExportTrial {
 public:
  // `graph` is the one that `source` was made from, with all of its constants.
  ExportTrial(const exporter::Source& source, Graph graph);

  // Tries a sample, extremes and solved ties; and other sizes, if the region has symbolic ones.
  // Describes a difference past the bound. Throws Inexpressible if nothing could be run.
  std::optional<std::string> excess(const Region& region, const plan::Plan& plan,
                                    const exporter::Fragment& fragment, int64_t bound_ulp) const;

  // The model at one choice of sizes.
  struct Sized {
    Graph graph;
    std::unordered_map<std::string, ValueId> values;
  };

 private:
  const exporter::Source& source_;
  std::vector<Sized> choices_;  // The first is the source's, and the last the smallest.
};

}  // namespace exactq
