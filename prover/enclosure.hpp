#pragma once

#include <set>

#include "prover/derivation.hpp"

namespace exactq::prover {

// Shows that a plan's enclosures are of the region's own values. Throws Unproved if not.
class EnclosureCheck {
 public:
  explicit EnclosureCheck(Derivation& derivation) : derivation_(derivation) {}

  void encloses(Slot slot, ValueId value);

  // The step is the node's operator, on its inputs.
  void applies(Slot slot, const Node& node);

  // Each value that a step names is one that it has been shown to enclose.
  void check_names(const plan::Plan& plan) const;

 private:
  Derivation& derivation_;
  std::set<std::pair<Slot, ValueId>> checked_;
};

}  // namespace exactq::prover
