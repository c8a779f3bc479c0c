#pragma once

#include <optional>
#include <string>

#include "driver/exporting/trial.hpp"
#include "rewriter/export/emit.hpp"

namespace exactq {

struct RegionExport {
  std::optional<exporter::Fragment> fragment;  // None if the region is the target's already.
  int64_t bound_ulp = 0;
  std::string method;
  int64_t table_entries = 0;
  std::optional<std::string> excess;  // How a run of the nodes passed the bound, against the proof.
};

// Lowers a region, writes it as ONNX nodes, and proves and runs those. Throws
// exporter::Inexpressible with the reason if the region has to stay as it is.
RegionExport export_region(const exporter::Source& source, const ExportTrial& trial,
                           const Region& region, exporter::Target target);

}  // namespace exactq
