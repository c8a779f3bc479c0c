#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "driver/audit_finding.hpp"
#include "driver/scope.hpp"

// What the library's calls return. The reports show these, and compute nothing.
namespace exactq {

enum class Verdict : uint8_t {
  Proved,  // For all inputs.
  Tested,  // On samples.
  Refuted,
  Undecided,
};

// Of the elements computed at run time, those that the oracle computed for the engine.
struct OracleShare {
  int64_t elements = 0;
  int64_t by_oracle = 0;

  double share() const {
    return elements == 0 ? 0 : static_cast<double>(by_oracle) / static_cast<double>(elements);
  }
};

// Two tensors that should be equal, and are not.
struct Mismatch {
  std::string tensor;
  std::string engine;  // An ISA, or "oracle".
  std::string detail;
};

struct RegionResult {
  std::string output;
  std::vector<std::string> nodes;  // Their names.
  std::vector<std::string>
      operators;  // Their types, once each; Q and DQ only if there is no other.
  bool lowered = false;
  std::string method;  // "integer", "table", "enclosure" or "ieee".
  // Its plan, and any proof, holds for the values that its run-time parameters had.
  bool has_run_time_parameters = false;
  int64_t table_entries = 0;
  OracleShare work;
  Verdict verdict = Verdict::Undecided;
  std::optional<int64_t> bound_ulp;
  std::string reason;  // Why it is not lowered, or not proved.
};

struct Execution {
  std::string model;
  std::string engine;  // An ISA, or "oracle".
  std::vector<RegionResult> regions;
  OracleShare work;
  Sizes sizes;
};

struct Verification {
  std::string model;
  Verdict verdict = Verdict::Undecided;
  Scope scope;
  std::vector<RegionResult> regions;
  std::vector<std::string> isas;
  bool inputs_given = false;
  int64_t ties_solved = 0;
  OracleShare work;
  std::vector<Mismatch> mismatches;
  // Hazards for other compilers, which leave the verdict alone.
  std::vector<AuditFinding> findings;
  std::vector<std::string> notes;

  struct Counts {
    int64_t lowered = 0;
    int64_t proved = 0;
    int64_t with_run_time_parameters = 0;
    int64_t table_entries = 0;
  } counts;
};

struct CaseResult {
  enum Outcome : uint8_t { Passed, Undecided, Invalid, Failed };  // In rising order of gravity.
  std::string path;
  Outcome outcome = Passed;
  std::string detail;
  std::vector<RegionResult> regions;
};

struct Replay {
  Verdict verdict = Verdict::Undecided;
  CaseResult::Outcome worst = CaseResult::Passed;
  std::vector<std::string> engines;
  bool bit_for_bit = true;
  std::vector<CaseResult> cases;
  int64_t passed = 0;
  OracleShare work;
};

struct Timing {
  Execution execution;
  int threads = 0;
  int64_t runs = 0;
  double first_run_ms = 0;  // With lowering and packing.
  double median_ms = 0;
  double min_ms = 0;
  double p90_ms = 0;
};

}  // namespace exactq
