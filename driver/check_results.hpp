#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "driver/results.hpp"

// What `check` finds in another's lowering, runtime or dump.
namespace exactq {

// How foreign values differed from the exact ones on the inputs that were run, in ULP.
struct ObservedError {
  int64_t elements = 0;
  int64_t differing = 0;
  int64_t max_ulp = 0;
  double mean_signed_ulp = 0;  // Of foreign less exact, over all elements.

  double share() const {
    return elements == 0 ? 0 : static_cast<double>(differing) / static_cast<double>(elements);
  }
};

// A region of the original model, or adjacent ones that were judged together.
struct CheckedRegion {
  std::string output;
  std::vector<std::string> nodes;      // Their names.
  std::vector<std::string> operators;  // As in RegionResult.
  // The foreign tensor that stands for the output; empty if there is none.
  std::string counterpart;
  Verdict verdict = Verdict::Undecided;
  std::optional<int64_t> bound_ulp;    // For all inputs, if proved.
  std::optional<ObservedError> local;  // With the same inputs to the region on both sides.
  // With each side on its own earlier results. It is never a finding by itself.
  std::optional<ObservedError> drift;
  std::string reason;   // Why it is refuted or undecided.
  std::string cause;    // The known mistake or named arithmetic that gives the foreign bits.
  std::string witness;  // The folder of a case, if one was written.
};

struct Finding {
  enum Kind : uint8_t {
    Ambiguity,   // ONNX allows both results, so this is no fault.
    Parameters,  // Paired tensors are quantized differently.
    Refusal,     // A runtime would not load a valid model.
    Hang,
    Crash,
    WrongValue,
  };  // In rising order of gravity.
  Kind kind = WrongValue;
  std::string tensor;  // A region's output; empty for the whole model.
  std::string detail;
  std::optional<ObservedError> error;
  std::string cause;
  std::string witness;
};

struct Check {
  enum Form : uint8_t { Pair, Runtime, Dump } form = Pair;
  std::string model;
  std::string subject;  // The lowered model, the runtime with its version, or the dump's folder.
  int64_t max_ulp = 1;
  Verdict verdict = Verdict::Undecided;
  Scope scope;
  std::vector<CheckedRegion> regions;  // In the model's order.
  std::vector<Finding> findings;       // Worst first.
  std::vector<std::string> notes;      // Sentences on what was judged, and how.
};

}  // namespace exactq
