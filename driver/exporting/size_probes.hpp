#pragma once

#include <vector>

#include "rewriter/export/source.hpp"

namespace exactq {

struct SizeProbes {
  // One for a model of fixed sizes. Else two, between which every symbolic size differs, so that
  // what is the same in both does not follow a size.
  std::vector<exporter::Source> sources;
  // False if no two such choices fit the model. The one source then has its symbolic sizes at 1.
  bool covers_all_sizes = true;
};

// The model must outlive the result.
SizeProbes probe_sizes(const Model& model);

}  // namespace exactq
