#include "prover/pairing/side.hpp"

#include <algorithm>
#include <ranges>

#include "prover/pairing/execution.hpp"

namespace exactq::prover::pairing {
namespace {

// No lowering takes as many roundings for one, and a limit keeps the work in line with the depth.
constexpr int kMostCodesInARow = 48;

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
      places_(source.values.size()),
      consumers_(source.values.size()) {
  for (ValueId id = 0; id < std::ssize(graph.values); ++id) {
    if (graph.values[id].constant) places_[id].emplace();
  }
  for (const Node& node : graph.nodes) {
    if (places_[node.output]) continue;
    if (std::ranges::all_of(node.inputs, [&](ValueId id) { return places_[id].has_value(); }))
      places_[node.output] = place_after(node);
    for (const ValueId input : node.inputs) {
      if (!places_[input]) consumers_[input].push_back(node.output);
    }
  }
  for (const Region& region : regions_of(graph)) {
    if (!graph.values[region.output].name.empty()) tensors_.push_back(region.output);
  }
}

void Side::link(const std::vector<Link>& links) {
  for (const Link& link : links) {
    links_[link.value] = link;
    symbols_[link.value] = {{Sum::of(link.leaf) + number(link.offset), algebra_[link.leaf].shape},
                            graph.values[link.value].shape,
                            link.order};
    places_[link.value] = Place{{link.leaf}};
    linked_to_[link.leaf].push_back(link.value);
  }
  for (const Link& link : links) forget_below(link.value);
}

void Side::forget_below(ValueId value) {
  for (std::vector<ValueId> open{value}; !open.empty();) {
    const ValueId changed = open.back();
    open.pop_back();
    for (const ValueId consumer : consumers_[changed]) {
      if (is_linked(consumer) || !places_[consumer]) continue;
      places_[consumer].reset();
      symbols_[consumer].reset();
      open.push_back(consumer);
    }
  }
}

Side::Place Side::place_after(const Node& node) const {
  Place place;
  for (const ValueId input : node.inputs) {
    place.leaves.insert(places_[input]->leaves.begin(), places_[input]->leaves.end());
    place.depth = std::max(place.depth, places_[input]->depth);
  }
  place.depth += mixes_elements(node.op) && !place.leaves.empty() ? 1 : 0;
  return place;
}

const Side::Place& Side::place(ValueId value) {
  // A node's output is numbered after its inputs.
  std::set<ValueId, std::greater<>> missing;
  if (!places_[value]) missing.insert(value);
  for (const ValueId id : missing) {
    for (const ValueId input : graph.producer(id).inputs) {
      if (!places_[input]) missing.insert(input);
    }
  }
  for (const ValueId id : missing | std::views::reverse)
    places_[id] = place_after(graph.producer(id));
  return *places_[value];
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

const plan::Plan* Side::plan_of(const Region& region) const {
  const auto plan = plans_.find(region.output);
  return plan == plans_.end() ? nullptr : plan->second.get();
}

Symbol Side::execute(const Region& region, const std::map<ValueId, Symbol>& changed) {
  const auto input = [&](ValueId id) { return changed.contains(id) ? changed.at(id) : symbol(id); };
  if (const plan::Plan* plan = plan_of(region)) {
    if (std::optional<Symbol> result = execute_plan(algebra_, *plan, input))
      return std::move(*result);
  }
  return execute_nodes(algebra_, graph, region, input);
}

const Symbol& Side::symbol(ValueId value) {
  if (symbols_[value]) return *symbols_[value];
  if (const Tensor& constant = graph.values[value].constant)
    return symbols_[value].emplace(Symbol::of(algebra_.constant(constant)));
  place(value);
  std::map<ValueId, Region, std::greater<>> missing{{value, {}}};
  for (auto& [id, region] : missing) {
    region = region_of(graph, id);
    for (const ValueId input : region.inputs) {
      if (!symbols_[input] && !graph.values[input].constant) missing[input];
    }
  }
  for (const auto& [id, region] : missing | std::views::reverse) symbols_[id] = execute(region, {});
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

std::vector<ValueId> Side::tensors_within(const Place& place,
                                          const std::function<bool(ValueId)>& goes_on) {
  std::set<ValueId> open;
  for (const Slot leaf : place.leaves)
    open.insert(linked_to_[leaf].begin(), linked_to_[leaf].end());
  std::map<ValueId, int> codes_above;  // Of the values that the search has gone past.
  std::vector<ValueId> found;
  for (const ValueId id : open) {
    int codes = 0;
    if (!is_linked(id)) {
      const auto is_passed = [&](ValueId input) {
        if (codes_above.contains(input)) codes = std::max(codes, codes_above[input]);
        return codes_above.contains(input) || consumers_[input].empty();
      };
      if (!std::ranges::all_of(graph.producer(id).inputs, is_passed)) continue;
    }
    const Place& here = this->place(id);
    if (here.depth > place.depth || !std::ranges::includes(place.leaves, here.leaves)) continue;
    if (here.leaves == place.leaves && std::ranges::binary_search(tensors_, id)) {
      found.push_back(id);
      if (goes_on && !goes_on(id)) continue;
    }
    codes += is_code(graph.values[id].type) ? 1 : 0;
    if (codes > kMostCodesInARow) continue;
    codes_above[id] = codes;
    open.insert(consumers_[id].begin(), consumers_[id].end());
  }
  return found;
}

std::vector<ValueId> Side::tensors_after(ValueId value) {
  const Place start = place(value);
  std::vector<ValueId> after = tensors_within(start);
  std::erase_if(after, [&](ValueId id) {
    const Part part = part_for(id);
    return id == value || place(id) != start ||
           (std::ranges::count(part.regions, value, &Region::output) == 0 &&
            std::ranges::count(part.inputs, value, &Link::value) == 0);
  });
  return after;
}

}  // namespace exactq::prover::pairing
