#pragma once

#include <filesystem>
#include <optional>
#include <vector>

#include "driver/audit_results.hpp"
#include "driver/input_options.hpp"
#include "driver/progress.hpp"
#include "prover/arithmetic/arithmetic.hpp"

namespace exactq {

struct Graph;
struct Region;

struct AuditOptions {
  InputOptions inputs;  // For shapes, and for parameters that arrive at run time.
  std::optional<prover::Arithmetic> arithmetic;
  int64_t max_ulp = 1;
  bool strict = false;  // A layer that is not proved leaves the verdict undecided.
  std::filesystem::path witness_directory;  // If set, each witness is written there as a case.
  Progress progress = no_progress;
};

// Bounds what biases, overflow and a target's arithmetic can do to each region, with no data.
Audit audit(const Model& model, const AuditOptions& options = {});

// The same for a graph that is resolved already. `tensors` holds any run-time parameters.
Audit audit(const Model& model, const Graph& graph, const std::vector<Tensor>& tensors,
            const AuditOptions& options = {});

// The witnesses of one region's bias and overflow findings, each with all of its inputs by ValueId.
// What they do not solve for is as in `tensors`.
std::vector<std::vector<Tensor>> hazardous_inputs(const Graph& graph, const Region& region,
                                                  const std::vector<Tensor>& tensors);

}  // namespace exactq
