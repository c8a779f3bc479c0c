#pragma once

#include <set>

#include "graph/region.hpp"
#include "prover/pairing/symbol.hpp"

namespace exactq::prover::pairing {

// How a tensor follows from a leaf: element i is element order[i] of the leaf, plus the offset.
struct Link {
  ValueId value = kNone;
  Slot leaf = kNone;
  Order order;
  int64_t offset = 0;
};

// The regions between a tensor and the linked tensors above it.
struct Part {
  ValueId output = kNone;
  std::vector<Region> regions;  // In an order in which they can run; none if the output is linked.
  std::vector<Link> inputs;
};

// Plans that execute() can take, by the output of their region.
using Plans = std::map<ValueId, std::shared_ptr<const plan::Plan>>;

// One of the two models, as terms in the leaves that its tensors are linked to so far.
class Side {
 public:
  // Where a value lies. Tensors that can stand for each other lie alike.
  struct Place {
    std::set<Slot> leaves;
    int depth = 0;  // The most operators that mix elements on a path from a leaf.
    bool operator==(const Place&) const = default;
  };

  Side(Algebra& algebra, const Graph& source, const Plans& plans);

  const Graph& graph;

  void link(const std::vector<Link>& links);
  bool is_linked(ValueId value) const { return links_[value].has_value(); }

  const Place& place(ValueId value) const { return places_[value]; }
  Part part_for(ValueId value) const;
  const Symbol& symbol(ValueId value);

  // The part's output, with the tensors in `nudges` off by so many steps.
  Symbol nudged_symbol(const Part& part, const std::map<ValueId, int64_t>& nudges);

  // The atoms that a value is made of, whatever movement follows them.
  std::set<Slot> core(ValueId value);

  // The named stored values that the outputs need, in order.
  const std::vector<ValueId>& tensors() const { return tensors_; }
  // Those below `value` that lie where it does.
  std::vector<ValueId> tensors_after(ValueId value) const;

 private:
  Symbol execute(const Region& region, const std::map<ValueId, Symbol>& changed);

  Algebra& algebra_;
  const Plans& plans_;
  std::vector<ValueId> tensors_;
  std::vector<std::optional<Link>> links_;
  std::vector<std::optional<Symbol>> symbols_;
  std::vector<Place> places_;
};

}  // namespace exactq::prover::pairing
