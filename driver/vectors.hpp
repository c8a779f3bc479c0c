#pragma once

#include <filesystem>

#include "driver/audit_results.hpp"
#include "driver/inputs.hpp"
#include "driver/progress.hpp"
#include "driver/vectors_files.hpp"
#include "prover/arithmetic/arithmetic.hpp"

namespace exactq {

struct VectorsOptions {
  InputOptions inputs;
  prover::Arithmetic arithmetic{.name = "exact"};
  VectorFormats formats;
  Progress progress = no_progress;
};

// Writes a case for the whole model, and below it one for each quantized region. The folder must be
// new or empty, and is written whole or not at all.
Vectors write_vectors(const Model& model, const std::filesystem::path& folder,
                      const VectorsOptions& options = {});

}  // namespace exactq
