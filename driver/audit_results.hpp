#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "driver/audit_finding.hpp"
#include "driver/results.hpp"

// What audit() and write_vectors() return. docs/audit-reference.md defines the terms.
namespace exactq {

// What one way of adding a bias to the accumulator does to the output.
struct BiasError {
  double shift =
      0;  // Before rounding, in ULP; infinite if it has no bound. This is the one to plot.
  // After rounding and clamping, over the reachable accumulators.
  std::optional<int64_t> bound_ulp = 0;
};

struct ChannelAudit {
  // Reachable, with the bias.
  int64_t accumulator_low = 0;
  int64_t accumulator_high = 0;
  double headroom_bits = 0;  // Negative if the accumulator can overflow.
  bool pairs_can_saturate = false;

  // The rest is set if the layer has a bias.
  std::optional<double> scale_ratio;  // The bias's scale over x_scale * w_scale.
  int64_t zero_point = 0;
  double clipped_ulp = 0;                   // What saturation in the bias's own Q took from it.
  double bias_headroom_bits = 0;            // In int32, once folded.
  std::optional<BiasError> passed_through;  // Unless it is a float.
  BiasError folded;
};

struct BiasAudit {
  std::string name;
  std::string form;                // Such as "int32", "float32" or "float32 through Q/DQ to int8".
  bool is_passed_through = false;  // Which of the two errors a compiler is taken to make.
  // The worst of the channels.
  std::optional<BiasError> passed_through;
  BiasError folded;
  int64_t clipped_channels = 0;
  std::vector<std::string> shared_with;  // The layers that add it on other scales.
};

struct ProductAudit {
  std::string node;
  bool has_constant_weights = true;
  int accumulator_bits = 32;
  // The worst of the channels.
  int64_t accumulator_low = 0;
  int64_t accumulator_high = 0;
  double headroom_bits = 0;
  bool pairs_can_saturate = false;
  std::optional<BiasAudit> bias;
  std::vector<ChannelAudit> channels;
};

// One row of the table. A region with several products has a row for each.
struct LayerAudit {
  // `lowered` says that the arithmetic is known for the region. Its bound is the named
  // arithmetic's, or without one that of the bias and the accumulator alone. It is `tested` if it
  // has no finding, and no bound either.
  RegionResult region;
  std::optional<ProductAudit> product;
};

struct AuditFix {
  struct Change {
    std::string node;
    std::string output;  // Of its region.
    std::string action;
    std::optional<int64_t> moves_ulp;  // The most that output can move; nothing if it has no Q.
    double moves_sum = 0;              // The most the product can move, as a real number.
  };
  struct Refusal {
    std::string node;
    std::string reason;
  };
  std::string path;
  std::vector<Change> changes;
  std::vector<Refusal> not_fixed;
  Verdict verdict = Verdict::Undecided;  // Of the same audit of the new model.
};

struct Audit {
  std::string model;
  std::string arithmetic;  // Empty if none was named.
  int64_t max_ulp = 1;
  Verdict verdict = Verdict::Undecided;
  Scope scope;
  std::vector<AuditFinding> findings;  // Worst first.
  std::vector<LayerAudit> layers;      // In the model's order.
  std::optional<AuditFix> fix;

  struct Counts {
    int64_t products = 0;
    int64_t biases = 0;
    int64_t with_saturating_pairs = 0;
    int64_t proved = 0;  // Layers within max_ulp for all inputs.
    int64_t worst_proved_ulp = 0;
    std::optional<double> least_headroom_bits;
  } counts;
};

struct LayerVectors {
  RegionResult region;  // If not `lowered`, the arithmetic is not known and the outputs are exact.
  std::string path;     // Of its case.
  int64_t data_sets = 0;
  int64_t ties = 0;          // Elements that were solved to lie on or next to a rounding tie.
  int64_t saturated = 0;     // Output codes at an end of their type.
  int64_t not_as_exact = 0;  // Output elements where the arithmetic is not the exact result.
};

struct Vectors {
  std::string model;
  std::string arithmetic;
  std::string path;
  int64_t data_sets = 0;  // Of the whole model.
  std::vector<LayerVectors> layers;
  Sizes sizes;
};

}  // namespace exactq
