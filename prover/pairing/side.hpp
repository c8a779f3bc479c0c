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

  const Place& place(ValueId value);
  Part part_for(ValueId value) const;
  const Symbol& symbol(ValueId value);
  // Null if the region has none.
  const plan::Plan* plan_of(const Region& region) const;

  // The part's output, with the tensors in `nudges` off by so many steps.
  Symbol nudged_symbol(const Part& part, const std::map<ValueId, int64_t>& nudges);

  // The atoms that a value is made of, whatever movement follows them.
  std::set<Slot> core(ValueId value);

  // The named stored values that the outputs need, in order.
  const std::vector<ValueId>& tensors() const { return tensors_; }
  // Those of them, in order, that come from just these leaves and lie no deeper. The search goes
  // past a tensor only if `goes_on` holds for it, and never far.
  std::vector<ValueId> tensors_within(const Place& place,
                                      const std::function<bool(ValueId)>& goes_on = {});
  // Those below `value` that lie where it does.
  std::vector<ValueId> tensors_after(ValueId value);

 private:
  Symbol execute(const Region& region, const std::map<ValueId, Symbol>& changed);

  Place place_after(const Node& node) const;
  void forget_below(ValueId value);

  Algebra& algebra_;
  const Plans& plans_;
  std::vector<ValueId> tensors_;
  std::vector<std::optional<Link>> links_;
  std::vector<std::optional<Symbol>> symbols_;
  // Worked out when asked for, and forgotten when a value above is linked. A value with a symbol
  // has a place, and so have all values between one with a place and the linked ones.
  std::vector<std::optional<Place>> places_;
  std::vector<std::vector<ValueId>> consumers_;  // Empty for a value that does not vary.
  std::map<Slot, std::vector<ValueId>> linked_to_;
};

}  // namespace exactq::prover::pairing
