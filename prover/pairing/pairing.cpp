#include "prover/pairing/pairing.hpp"

#include "graph/discrete.hpp"
#include "graph/interruption.hpp"
#include "prover/pairing/fusion.hpp"
#include "prover/pairing/hazards.hpp"
#include "prover/pairing/pointwise.hpp"

namespace exactq::prover::pairing {
namespace {

// What a tensor of type `to` adds to the codes of type `from`; nothing if it cannot hold them.
std::optional<int64_t> shift_between(DataType from, DataType to) {
  if (from == to) return 0;
  if (!is_code(from) || !is_code(to) || bit_width(from) != bit_width(to)) return std::nullopt;
  return range_of(to).low - range_of(from).low;
}

bool rescales(const Node& node) {
  return node.op == Operator(op::Binary{op::Binary::Mul}) ||
         node.op == Operator(op::Binary{op::Binary::Div});
}

std::set<ValueId> dynamically_quantized(const Graph& graph) {
  std::set<ValueId> floats;
  for (const Node& node : graph.nodes) {
    if (is_any_of<op::DynamicParameter>(node.op)) floats.insert(node.inputs[0]);
  }
  return floats;
}

class Matcher {
 public:
  Matcher(Pairing& result, const Subject& original, const Subject& foreign, int64_t max_ulp,
          const AgreementTest& agrees)
      : result_(result),
        algebra_(result.algebra),
        original_(algebra_, original.graph, original.plans),
        foreign_(algebra_, foreign.graph, foreign.plans),
        discrete_(discrete_values(original.graph)),
        max_ulp_(max_ulp),
        agrees_(agrees) {
    for (size_t i = 0; i < original.inputs.size(); ++i) {
      const Value& input = original.graph.values[original.inputs[i]];
      const bool has_range = is_integer(input.type) && input.type != DataType::UInt64;
      const Slot leaf = add_leaf(
          {original.inputs[i]}, input.shape,
          has_range ? std::optional(Bounds::of(range_of(input.type))) : std::nullopt, has_range);
      original_.link({{original.inputs[i], leaf}});
      foreign_.link({{foreign.inputs[i], leaf}});
    }
    for (size_t i = 0; i < original.outputs.size(); ++i)
      outputs_.emplace(original.outputs[i], foreign.outputs[i]);
  }

  void run() {
    for (const ValueId tensor : original_.tensors()) {
      allow_interruption();
      if (outputs_.contains(tensor)) {
        pair_outputs(tensor);
      } else if (!original_.is_linked(tensor) && !is_only_moved(tensor)) {
        if (std::optional<Pair> pair = find_pair(tensor)) {
          allow_for_fusion(*pair, true);
          settle(std::move(*pair));
        }
      }
    }
    while (!outputs_.empty()) pair_outputs(outputs_.begin()->first);
  }

 private:
  const Value& original_value(ValueId id) const { return original_.graph.values[id]; }
  const Value& foreign_value(ValueId id) const { return foreign_.graph.values[id]; }

  Slot add_leaf(Link source, const Shape& shape, std::optional<Bounds> bounds, bool is_whole) {
    source.leaf = algebra_.size();
    algebra_.add({atom::Leaf{source.leaf}, {}, shape, std::move(bounds), is_whole});
    result_.leaves[source.leaf] = source;
    return source.leaf;
  }

  // Such a tensor rounds nothing, so it is judged with whatever takes it.
  bool is_only_moved(ValueId tensor) {
    const std::set<Slot> core = original_.core(tensor);
    return core.empty() ||
           (algebra_.sole_atom(original_.symbol(tensor).term.sum) != nullptr && core.size() == 1 &&
            algebra_[*core.begin()].as<atom::Leaf>() != nullptr);
  }

  // Both must be in the same order, unless the foreign tensor is free to have another layout.
  Pair compared(ValueId tensor, ValueId candidate, bool in_any_layout) {
    const DataType type = original_value(tensor).type;
    Pair pair{original_.part_for(tensor), foreign_.part_for(candidate)};
    pair.shift = shift_between(type, foreign_value(candidate).type).value();
    pair.is_discrete = discrete_[tensor];
    pair.allowed = pair.is_discrete ? 0 : max_ulp_;
    const auto [own, other] = terms_of(original_.symbol(tensor), pair, in_any_layout);
    if (in_any_layout)
      pair.order =
          composed(inverted(foreign_.symbol(candidate).order), original_.symbol(tensor).order);
    if (is_integer(type) || is_same(own, other)) {
      pair.distance = distance_between(algebra_, own, other, pair.allowed);
    } else {
      pair.distance.doubt = "they differ in float operators";
    }
    require_meaning(pair);
    return pair;
  }

  // This costs more than the algebra, and so comes after it.
  void compare_pointwise(Pair& pair) {
    if (auto distance = pointwise_distance(algebra_, original_.graph, foreign_.graph, pair))
      pair.distance = *std::move(distance);
  }

  // Whether the foreign part may have no meaning where `own` and all above it have one.
  bool may_fail_alone(const Part& foreign, const std::set<Slot>& own) {
    return std::ranges::any_of(hazards_in(algebra_, foreign_, foreign), [&](Slot slot) {
      return !own.contains(slot) && !settled_hazards_.contains(slot);
    });
  }

  void require_meaning(Pair& pair) {
    if (pair.distance.bound &&
        may_fail_alone(pair.foreign, hazards_in(algebra_, original_, pair.original)))
      pair.distance = {.doubt = "the lowered model has a step that may have no meaning"};
  }

  std::pair<Term, Term> terms_of(const Symbol& own, const Pair& pair, bool in_any_layout) {
    Symbol other = foreign_.symbol(pair.foreign.output);
    other = other.with(other.term.sum - number(pair.shift));
    if (own.term.shape == other.term.shape && (in_any_layout || own.order == other.order))
      return {own.term, other.term};
    return {materialized(algebra_, own), materialized(algebra_, other)};
  }

  // The foreign tensors that could stand for one of the original's, the likeliest first.
  std::vector<ValueId> candidates_for(ValueId tensor) {
    const Value& value = original_value(tensor);
    std::vector<ValueId> candidates = foreign_.tensors_within(original_.place(tensor));
    std::erase_if(candidates, [&](ValueId id) {
      return element_count(foreign_value(id).shape) != element_count(value.shape) ||
             !shift_between(value.type, foreign_value(id).type);
    });
    std::ranges::sort(candidates, {}, [&](ValueId id) {
      return std::tuple(-foreign_.place(id).depth, foreign_value(id).name != value.name, id);
    });
    return candidates;
  }

  bool is_comparable(ValueId tensor, ValueId candidate) {
    return original_.symbol(tensor).term.shape == foreign_.symbol(candidate).term.shape;
  }

  // How many more times the codes are rounded before they meet other elements.
  static size_t stages_after(Side& side, ValueId tensor) {
    std::set<std::set<Slot>> cores{side.core(tensor)};
    for (const ValueId later : side.tensors_after(tensor)) {
      if (is_code(side.graph.values[later].type)) cores.insert(side.core(later));
    }
    return cores.size() - 1;
  }

  bool is_proved_for_another(ValueId candidate, ValueId tensor) {
    return std::ranges::any_of(
        original_.tensors_within(original_.place(tensor)), [&](ValueId other) {
          return other > tensor && original_.place(other) == original_.place(tensor) &&
                 std::ranges::count(candidates_for(other), candidate) != 0 &&
                 is_comparable(other, candidate) &&
                 original_.core(other) != original_.core(tensor) &&
                 compared(other, candidate, true).distance.bound;
        });
  }

  // How much two tensors have in common: atoms, then kinds of operator, then a name.
  std::tuple<int64_t, int64_t, bool> likeness(ValueId tensor, ValueId candidate) {
    std::set<Slot> own;
    std::set<Slot> other;
    algebra_.add_atoms_below(original_.symbol(tensor).term.sum, own);
    algebra_.add_atoms_below(foreign_.symbol(candidate).term.sum, other);
    const auto has_like = [&](Slot slot) {
      return algebra_[slot].as<atom::Applied>() != nullptr &&
             std::ranges::any_of(
                 other, [&](Slot each) { return algebra_[each].action == algebra_[slot].action; });
    };
    return {std::ranges::count_if(own, [&](Slot slot) { return other.contains(slot); }),
            std::ranges::count_if(own, has_like),
            original_value(tensor).name == foreign_value(candidate).name};
  }

  // A pair that is proved; or else the likeliest, to be refuted.
  std::optional<Pair> find_pair(ValueId tensor) {
    std::vector<Pair> pairs;
    std::vector<ValueId> candidates = candidates_for(tensor);
    // An earlier tensor may equal this one by chance, as where both are constant.
    const auto twin = std::ranges::find_if(candidates, [&](ValueId id) {
      return is_same(original_.symbol(tensor).term, foreign_.symbol(id).term);
    });
    if (twin != candidates.end()) std::rotate(candidates.begin(), twin, twin + 1);
    for (const ValueId candidate : candidates) {
      if (!is_comparable(tensor, candidate)) continue;
      Pair pair = compared(tensor, candidate, true);
      if (pair.distance.bound == 0) return pair;
      pairs.push_back(std::move(pair));
    }
    std::optional<Pair> proved = best_proved(tensor, pairs);
    if (proved) return proved;
    if (!is_code(original_value(tensor).type)) return near_float(tensor, pairs);
    for (Pair& pair : pairs) {
      compare_pointwise(pair);
      if (pair.distance.bound == 0) return pair;
    }
    proved = best_proved(tensor, pairs);
    return proved ? proved : likeliest(tensor, pairs);
  }

  // No proof gets through a dynamic quantization of floats that are not proved equal. Pairing those
  // keeps their doubt from all later regions.
  std::optional<Pair> near_float(ValueId tensor, std::vector<Pair>& unproved) {
    if (!dynamic_in_original_.contains(tensor)) return std::nullopt;
    for (Pair& pair : unproved) {
      if (!dynamic_in_foreign_.contains(pair.foreign.output) ||
          foreign_.is_linked(pair.foreign.output))
        continue;
      note_fused_roundings(original_, discrete_, pair);
      if (agrees_(result_, pair)) return std::move(pair);
    }
    return std::nullopt;
  }

  std::optional<Pair> best_proved(ValueId tensor, const std::vector<Pair>& pairs) {
    std::optional<Pair> best;
    for (const Pair& pair : pairs) {
      if (pair.distance.bound &&
          (!best || likeness(tensor, pair.foreign.output) > likeness(tensor, best->foreign.output)))
        best = pair;
    }
    return best;
  }

  // The only one that the structure allows, unless a sample speaks for another.
  std::optional<Pair> likeliest(ValueId tensor, const std::vector<Pair>& all) {
    std::vector<Pair> unproved = all;
    std::erase_if(unproved, [&](const Pair& pair) {
      const ValueId candidate = pair.foreign.output;
      return foreign_.place(candidate) != original_.place(tensor) ||
             foreign_.is_linked(candidate) ||
             stages_after(foreign_, candidate) != stages_after(original_, tensor) ||
             is_proved_for_another(candidate, tensor);
    });
    if (unproved.empty()) return std::nullopt;
    const auto rank = [&](const Pair& pair) { return likeness(tensor, pair.foreign.output); };
    Pair& best = *std::ranges::max_element(unproved, {}, rank);
    const bool has_rival = std::ranges::any_of(unproved, [&](const Pair& pair) {
      return rank(pair) == rank(best) &&
             foreign_.core(pair.foreign.output) != foreign_.core(best.foreign.output);
    });
    const auto agrees = [&](const Pair& pair) { return agrees_(result_, pair); };
    if (has_rival || (all.size() > 1 && !agrees(best) && std::ranges::any_of(all, agrees)))
      return std::nullopt;
    return std::move(best);
  }

  void allow_for_fusion(Pair& pair, bool in_any_layout) {
    note_fused_roundings(original_, discrete_, pair);
    if (pair.distance.bound || pair.fused.empty() || pair.nudges.empty() ||
        is_float(original_value(pair.original.output).type))
      return;
    std::vector<Term> results;
    Term foreign;
    for (const auto& nudges : pair.nudges)
      std::tie(results.emplace_back(), foreign) =
          terms_of(original_.nudged_symbol(pair.original, nudges), pair, in_any_layout);
    Distance distance = distance_from_span(algebra_, results, foreign, pair.allowed);
    if (distance.bound || !distance.suspects.empty()) pair.distance = std::move(distance);
    require_meaning(pair);
    pair.needs_nudges = pair.distance.bound.has_value();
  }

  void pair_outputs(ValueId tensor) {
    // All are compared before any is linked, or the errors of two could add up.
    std::vector<Pair> pairs;
    for (auto [each, end] = outputs_.equal_range(tensor); each != end; ++each) {
      Pair& pair = pairs.emplace_back(compared(tensor, each->second, false));
      if (!pair.distance.bound) compare_pointwise(pair);
      allow_for_fusion(pair, false);
    }
    for (Pair& pair : pairs) {
      const ValueId other = pair.foreign.output;
      const bool can_link = !original_.is_linked(tensor) && !is_only_moved(tensor) &&
                            !foreign_value(other).constant && is_comparable(tensor, other) &&
                            original_.symbol(tensor).order == foreign_.symbol(other).order;
      if (can_link) {
        settle(std::move(pair));
      } else {
        result_.pairs.push_back(std::move(pair));
      }
    }
    outputs_.erase(tensor);
  }

  // Links to `leaf` the tensor, and all that equal it but for their layout and an offset.
  void link_equals(ValueId tensor, Slot leaf, int64_t offset) {
    const Symbol own = foreign_.symbol(tensor);
    const Side::Place place = foreign_.place(tensor);
    std::vector<Link> links{{tensor, leaf, own.order, offset}};
    // What comes from a later tensor of other codes is not worth a look.
    const auto link_if_equal = [&](ValueId other) {
      if (other > tensor && !foreign_.is_linked(other) && rescales(foreign_.graph.producer(other)))
        return false;
      if (other == tensor || foreign_.is_linked(other) || foreign_.place(other) != place ||
          !is_code(foreign_value(other).type) ||
          element_count(foreign_value(other).shape) != element_count(own.shape)) {
        return true;
      }
      const Symbol& symbol = foreign_.symbol(other);
      if (symbol.term.shape != own.term.shape) return true;
      const Sum excess = normalized(symbol.term.sum - own.term.sum);
      if (!excess.terms.empty() || !excess.constant.is_scalar()) return other < tensor;
      // What is linked is in no later part, and so would never be judged.
      if (may_fail_alone(foreign_.part_for(other), {})) return true;
      links.push_back(
          {other, leaf, symbol.order, offset + excess.constant.values[0].get_num().get_si()});
      return true;
    };
    if (is_code(foreign_value(tensor).type)) foreign_.tensors_within(place, link_if_equal);
    foreign_.link(links);
  }

  // From here on the two tensors are one, which may hold whatever either of them can.
  void settle(Pair pair) {
    const Symbol own = original_.symbol(pair.original.output);
    const Sum other =
        normalized(foreign_.symbol(pair.foreign.output).term.sum - number(pair.shift));
    const Atom* sole = algebra_.sole_atom(other);
    const DataType type = original_value(pair.original.output).type;
    // A hazard of the foreign part alone has been ruled out, or else leaves this pair unproved.
    settled_hazards_.merge(hazards_in(algebra_, original_, pair.original));
    settled_hazards_.merge(hazards_in(algebra_, foreign_, pair.foreign));
    if (sole != nullptr && sole->as<atom::Leaf>() != nullptr &&
        !(sole->is_whole && is_float(type))) {
      pair.leaf = other.terms[0].first;
      original_.link({{pair.original.output, pair.leaf, own.order,
                       other.constant.values[0].get_num().get_si()}});
    } else {
      pair.leaf = add_leaf(
          {pair.original.output, kNone, own.order}, own.term.shape,
          shared_bounds(own.term.sum, other, type, pair.distance.bound == 0 && !pair.needs_nudges),
          is_integer(type));
      original_.link({{pair.original.output, pair.leaf, own.order}});
      link_equals(pair.foreign.output, pair.leaf, pair.shift);
    }
    result_.pairs.push_back(std::move(pair));
  }

  std::optional<Bounds> shared_bounds(const Sum& own, const Sum& other, DataType type,
                                      bool are_equal) const {
    const std::optional<Bounds> a = algebra_.bounds(own);
    const std::optional<Bounds> b = algebra_.bounds(other);
    if (!a || !b) return std::nullopt;
    Bounds both = hull(*a, *b);
    if (is_float(type) || type == DataType::UInt64) return both;
    const Rational least = are_equal ? std::max(a->least(), b->least()) : both.least();
    const Rational most = are_equal ? std::min(a->most(), b->most()) : both.most();
    const Range range = range_of(type);
    return Bounds{Exacts(std::max<Rational>(least, range.low)),
                  Exacts(std::min<Rational>(most, range.high))};
  }

  Pairing& result_;
  Algebra& algebra_;
  Side original_;
  Side foreign_;
  const std::vector<bool> discrete_;
  const std::set<ValueId> dynamic_in_original_ = dynamically_quantized(original_.graph);
  const std::set<ValueId> dynamic_in_foreign_ = dynamically_quantized(foreign_.graph);
  const int64_t max_ulp_;
  const AgreementTest& agrees_;
  std::set<Slot> settled_hazards_;
  std::multimap<ValueId, ValueId> outputs_;  // Those not yet paired.
};

}  // namespace

Pairing pair_up(const Subject& original, const Subject& foreign, int64_t max_ulp,
                const AgreementTest& agrees) {
  Pairing result;
  Matcher(result, original, foreign, max_ulp, agrees).run();
  return result;
}

}  // namespace exactq::prover::pairing
