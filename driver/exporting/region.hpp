#pragma once

#include <optional>
#include <string>

#include "driver/exporting/size_probes.hpp"
#include "rewriter/export/emit.hpp"

namespace exactq {

struct RegionExport {
  std::optional<exporter::Fragment> fragment;  // None if the region is the target's already.
  int64_t bound_ulp = 0;
  std::string method;
  int64_t table_entries = 0;
};

// Lowers a region, writes it as ONNX nodes and proves those. Throws exporter::Inexpressible with
// the reason if the region has to stay as it is.
RegionExport export_region(const SizeProbes& probes, const Region& region, exporter::Target target);

}  // namespace exactq
