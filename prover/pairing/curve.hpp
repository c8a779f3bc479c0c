#pragma once

#include "prover/pairing/side.hpp"

namespace exactq::prover::pairing {

// What a part makes of leaves that hold one value each in all their elements.
class Curve {
 public:
  // The values of each leaf, in lists of one length.
  using Points = std::map<Slot, std::vector<double>>;

  // For each leaf, the one element of it that each element of a tensor depends on.
  using Origins = std::map<Slot, Order>;

  // Nothing unless the part only moves elements and maps each of them alike, and no two elements
  // of one leaf meet.
  static std::optional<Curve> of(const Graph& source, const Part& part);

  const Origins& origins() const { return origins_; }

  // On the oracle, whose exceptions pass through.
  Tensor at(const Points& points) const;

  // Whether the result never falls as this float, the only leaf, goes from -inf to inf.
  bool rises_with(Slot leaf) const;

 private:
  Curve() = default;

  bool copy(const Graph& source, const Node& node, std::map<ValueId, ValueId>& copies);
  bool varies(ValueId value) const;
  Tensors run(const Points& points) const;
  bool rises(const Node& node, const Tensors& ends) const;

  Graph graph_;  // What varies has rank 1, and is given its length for each run.
  std::vector<Link> inputs_;
  Origins origins_;
};

}  // namespace exactq::prover::pairing
