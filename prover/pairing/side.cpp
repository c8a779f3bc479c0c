#include "prover/pairing/side.hpp"

#include "prover/pairing/execution.hpp"

namespace exactq::prover::pairing {
namespace {

bool mixes_elements(const Operator& op) {
  return is_any_of<op::Conv, op::MatMul, op::Gemm, op::Pool, op::Reduce, op::TopK, op::Softmax,
                   op::Normalize>(op);
}

void add_core(const Algebra& algebra, const Sum& sum, std::set<Slot>& core) {
  for (const auto& term : sum.terms) {
    const Atom& atom = algebra[term.first];
    if (atom.as<atom::Moved>() != nullptr) {
      add_core(algebra, atom.operands[0].sum, core);
    } else {
      core.insert(term.first);
    }
  }
}

}  // namespace

Side::Side(Algebra& algebra, const Graph& source, const Plans& plans)
    : graph(source),
      algebra_(algebra),
      plans_(plans),
      tensors_(source.inputs),
      links_(source.values.size()),
      symbols_(source.values.size()),
      places_(source.values.size()) {
  for (const Region& region : regions_of(graph)) {
    if (!graph.values[region.output].name.empty()) tensors_.push_back(region.output);
  }
}

void Side::link(const std::vector<Link>& links) {
  std::vector<bool> has_changed(graph.values.size());
  for (const Link& link : links) {
    links_[link.value] = link;
    symbols_[link.value] = {{Sum::of(link.leaf) + number(link.offset), algebra_[link.leaf].shape},
                            graph.values[link.value].shape,
                            link.order};
    places_[link.value] = {{link.leaf}};
    has_changed[link.value] = true;
  }
  for (const Node& node : graph.nodes) {
    if (is_linked(node.output) ||
        std::ranges::none_of(node.inputs, [&](ValueId id) -> bool { return has_changed[id]; }))
      continue;
    has_changed[node.output] = true;
    symbols_[node.output].reset();
    Place& place = places_[node.output] = {};
    for (const ValueId input : node.inputs) {
      place.leaves.insert(places_[input].leaves.begin(), places_[input].leaves.end());
      place.depth = std::max(place.depth, places_[input].depth);
    }
    place.depth += mixes_elements(node.op) ? 1 : 0;
  }
}

Part Side::part_for(ValueId value) const {
  Part part{value};
  // A node's output is numbered after its inputs.
  std::set<ValueId, std::greater<>> needed{value};
  for (const ValueId id : needed) {
    if (is_linked(id)) {
      part.inputs.push_back(*links_[id]);
    } else if (!graph.values[id].constant) {
      const Region& region = part.regions.emplace_back(region_of(graph, id));
      needed.insert(region.inputs.begin(), region.inputs.end());
    }
  }
  std::ranges::reverse(part.regions);
  std::ranges::reverse(part.inputs);
  return part;
}

Symbol Side::execute(const Region& region, const std::map<ValueId, Symbol>& changed) {
  const auto plan = plans_.find(region.output);
  return pairing::execute(
      algebra_, graph, region, plan == plans_.end() ? nullptr : plan->second.get(),
      [&](ValueId id) { return changed.contains(id) ? changed.at(id) : symbol(id); });
}

const Symbol& Side::symbol(ValueId value) {
  if (symbols_[value]) return *symbols_[value];
  if (const Tensor& constant = graph.values[value].constant)
    return symbols_[value].emplace(Symbol::of(algebra_.constant(constant)));
  for (const Region& region : part_for(value).regions) {
    if (!symbols_[region.output]) symbols_[region.output] = execute(region, {});
  }
  return symbols_[value].value();
}

Symbol Side::nudged_symbol(const Part& part, const std::map<ValueId, int64_t>& nudges) {
  std::map<ValueId, Symbol> changed;
  for (const Region& region : part.regions) {
    Symbol& result = changed[region.output] = execute(region, changed);
    if (nudges.contains(region.output))
      result = nudged(algebra_, result, graph.values[region.output].type, nudges.at(region.output));
  }
  return changed.at(part.output);
}

std::set<Slot> Side::core(ValueId value) {
  std::set<Slot> core;
  add_core(algebra_, symbol(value).term.sum, core);
  return core;
}

std::vector<ValueId> Side::tensors_after(ValueId value) const {
  std::set<ValueId> below{value};
  for (const Node& node : graph.nodes) {
    if (places_[node.output] == places_[value] && !is_linked(node.output) &&
        std::ranges::any_of(node.inputs, [&](ValueId id) { return below.contains(id); })) {
      below.insert(node.output);
    }
  }
  std::vector<ValueId> after = tensors_;
  std::erase_if(after, [&](ValueId id) { return id == value || !below.contains(id); });
  return after;
}

}  // namespace exactq::prover::pairing
