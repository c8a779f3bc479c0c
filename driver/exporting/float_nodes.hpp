#pragma once

#include "driver/rewrite_results.hpp"
#include "rewriter/export/source.hpp"

namespace exactq {

// The nodes of the written model that compute with floats at run time, outside the regions that are
// listed as staying. A lowered region keeps its own if a Shape asks for their result.
std::vector<std::string> float_nodes_left(const exporter::Source& source,
                                          const std::vector<Region>& regions,
                                          const std::vector<ExportedRegion>& outcomes,
                                          const Model& written);

}  // namespace exactq
