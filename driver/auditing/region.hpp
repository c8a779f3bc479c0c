#pragma once

#include <vector>

#include "driver/audit.hpp"
#include "prover/arithmetic/site.hpp"

// The audit of one region, for audit() and fix().
namespace exactq {

// A model's graph, and those of its inputs that were given.
struct AuditSubject {
  Graph graph;
  Tensors tensors;

  AuditSubject(const Model& model, const InputOptions& inputs);
};

struct AuditedLayer {
  struct Found {
    AuditFinding finding;
    std::vector<Tensor> inputs;  // Of its witness, in the order of the region's.
  };

  LayerAudit row;
  std::vector<Found> found;
  bool is_open = false;  // A bound is too large, and no witness was found.
  NodeId product = kNone;
  ValueId bias = kNone;       // Its codes or floats.
  std::vector<double> steps;  // Of the accumulator, in each channel.
};

// Without an arithmetic, a region that has no product gives no row.
std::vector<AuditedLayer> audit_region(const Model& model, const prover::Site& site,
                                       const AuditOptions& options);

// Gives a finding with its kind, layer and witness set its three sentences.
void put_into_words(AuditFinding& finding, const LayerAudit& layer, const AuditOptions& options);

}  // namespace exactq
