#pragma once

#include <algorithm>
#include <vector>

#include "driver/audit.hpp"
#include "prover/audit/judgement.hpp"

// The audit of one region, for audit() and fix().
namespace exactq {

// A model's graph, and those of its inputs that were given.
struct AuditSubject {
  Graph graph;
  Tensors tensors;
  std::vector<std::string> pinned_inputs;  // Whose given values decided a shape.
  bool takes_other_sizes = false;

  AuditSubject(const Model& model, const InputOptions& inputs);
};

struct AuditedLayer {
  struct Found {
    AuditFinding finding;
    std::vector<Tensor> inputs;  // Of its witness, in the order of the region's.

    Tensors tensors_of(const Region& region) const;
  };

  LayerAudit row;
  std::vector<Found> found;
  bool is_open = false;  // A bound is too large, and no witness was found.
  NodeId product = kNone;
  ValueId bias = kNone;         // Its codes or floats.
  ValueId accumulator = kNone;  // With its bias, if the graph holds that as a tensor.
  std::vector<double> steps;    // Of the accumulator, in each channel.
  double shift = 0;             // The most that it adds to the region's output before rounding.
  // Its bias is as right as an accumulator can hold it, but no Q follows to give that a bound.
  bool is_only_tested = false;

  // Of a check whose bound was too large. Says whether that is a finding.
  bool record(const prover::Site& site, AuditFinding::Kind kind,
              std::optional<prover::Evidence> evidence);
};

// Rounding any bias to the accumulator's grid may cost 1 ULP.
inline int64_t bias_limit_of(const AuditOptions& options) {
  return std::max<int64_t>(options.max_ulp, 1);
}

// Fills in the layer of a product, but for its verdict. Throws NotKnown.
void audit_product(const prover::Site& site, const AuditOptions& options, AuditedLayer& layer);

// Without an arithmetic, a region that has no product gives no row.
std::vector<AuditedLayer> audit_region(const Model& model, const prover::Site& site,
                                       const AuditOptions& options);

// Larger sizes, at which a product of two activations may sum enough terms to overflow. Nothing if
// there are none at which the model is still small enough to run.
std::optional<InputOptions> sizes_of_long_sums(const Model& model, const Graph& graph,
                                               const Audit& audit);

// Gives a finding with its kind, layer and witness set its three sentences.
void put_into_words(AuditFinding& finding, const LayerAudit& layer, const AuditOptions& options);

}  // namespace exactq
