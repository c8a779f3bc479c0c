#pragma once

#include <cstdint>
#include <optional>
#include <string>

namespace exactq {

// An input of one region that was run on the oracle and on the lowering at fault.
struct AuditWitness {
  std::string element;  // Of the region's output, as coordinates.
  double expected = 0;
  double actual = 0;
  std::optional<int64_t> accumulator;  // The exact sum of products there, without the bias.
  std::string path;                    // Of its case, if one was written.
};

struct AuditFinding {
  enum Kind : uint8_t {
    BiasPassedThrough,  // An int32 bias is not on the accumulator's grid.
    BiasFolded,         // Any other loses too much in rounding to that grid.
    BiasTooLarge,       // Or does not fit int32 there.
    Overflow,
    PairSaturation,
    Arithmetic,
  } kind = Arithmetic;
  size_t layer = 0;  // Its index in Audit::layers.
  std::string node;
  std::optional<int64_t> channel;  // The witness's.
  int64_t cost_ulp = 0;            // As the witness shows it.
  // Sentences for the user.
  std::string problem;
  std::string cost;
  std::string remedy;
  AuditWitness witness;
};

}  // namespace exactq
