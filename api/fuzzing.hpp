#pragma once

#include <cstdint>
#include <filesystem>
#include <limits>
#include <span>

#include "driver/fuzz_results.hpp"
#include "driver/runtime/options.hpp"
#include "fuzz/rewriter.hpp"

// The fuzzer of docs/fuzzing.md, with what it is to judge.
namespace exactq {

struct FuzzOptions {
  uint64_t seed = 0;
  // It ends at whichever of these two comes first.
  int64_t graphs = 1000;
  double seconds = std::numeric_limits<double>::infinity();
  int64_t max_ulp = 1;                        // For a runtime or a rewriter.
  std::filesystem::path folder = "findings";  // Gets each finding, shrunk, as a case.
  // With more, a runtime or a rewriter is called from several threads. 0 is one for each core.
  int threads = 1;
};

// exactq's own engine on every instruction set, bit for bit, with every plan proved.
Fuzzing fuzz_engine(const FuzzOptions& options = {});

// As check_runtime judges it.
Fuzzing fuzz_runtime(const RuntimeOptions& runtime, const FuzzOptions& options = {});

// As check_pair judges its results.
Fuzzing fuzz_rewriter(const Rewriter& rewriter, const FuzzOptions& options = {});

// The body of an LLVMFuzzerTestOneInput: the same on the one graph that these bytes choose. A
// finding is shrunk, saved and printed, and then aborts the process. Of the options, only `max_ulp`
// and `folder` count.
void test_rewriter(std::span<const uint8_t> bytes, const Rewriter& rewriter,
                   const FuzzOptions& options = {});

}  // namespace exactq
