#pragma once

#include <vector>

#include "rewriter/export/fragment.hpp"
#include "rewriter/export/source.hpp"

namespace exactq::exporter {

// The model with each fragment making its output, and without all that no output then needs. Nodes
// that a region shares with one that stays are still there for that one. The fragments are in the
// order of their nodes.
Model splice(const Source& source, std::vector<Fragment> fragments);

}  // namespace exactq::exporter
