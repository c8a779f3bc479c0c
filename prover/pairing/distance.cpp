#include "prover/pairing/distance.hpp"

#include "prover/pairing/circuit.hpp"
#include "prover/pairing/exact_rounding.hpp"
#include "prover/pairing/mixing.hpp"
#include "prover/rounding.hpp"

namespace exactq::prover::pairing {
namespace {

constexpr int64_t kMostBoxes = int64_t{1} << 24;
constexpr int64_t kMostPoints = int64_t{1} << 20;
// Several variables with more points than that cannot be covered, so a search only seeks a suspect.
constexpr int64_t kBoxesForSuspect = int64_t{1} << 13;
constexpr int64_t kPointsSearchedAnyway = int64_t{1} << 12;
constexpr size_t kMostSuspects = 8;

// Splits the variables' ranges until the difference's interval is small enough on each box.
class Search {
 public:
  Search(const Algebra& algebra, const Term& first, const Term& second, int64_t allowed)
      : circuit_(algebra, first.sum, second.sum), shape_(first.shape), allowed_(allowed) {}

  Distance run() && {
    const int64_t channels = element_count(circuit_.channels());
    for (int64_t channel = 0; channel < channels && result_.suspects.size() < kMostSuspects;
         ++channel) {
      circuit_.select(channel);
      circuit_.evaluate();
      BigInt points = 1;
      for (size_t i = 0; i < circuit_.variables; ++i) points *= width_of(i) + 1;
      enough_ = points * channels <= kPointsSearchedAnyway ? 0 : allowed_;
      if (accepts(bound_by_error(circuit_))) continue;
      const bool is_vast = circuit_.variables > 1 && points > kMostPoints;
      limit_ = std::min(boxes_ + (is_vast ? kBoxesForSuspect : 2 * kMostPoints), kMostBoxes);
      channel_ = channel;
      if (!covers_box() && boxes_ >= limit_) break;
    }
    if (result_.doubt.empty()) result_.bound = bound_;
    return std::move(result_);
  }

 private:
  BigInt width_of(size_t variable) const {
    return circuit_.gates[variable].value.high - circuit_.gates[variable].value.low;
  }

  bool accepts(const BigInt& gap) {
    if (gap > std::max(enough_, bound_)) return false;
    bound_ = std::max(bound_, gap.get_si());
    return true;
  }

  bool covers_box() {
    if (++boxes_ >= limit_) return fail("the search for a bound reached its limit of work");
    circuit_.evaluate();
    const Circuit::Line& difference = circuit_.difference;
    gap_ = -difference.numerator.low;
    gap_ = std::max(gap_, difference.numerator.high) / difference.denominator;
    if (accepts(gap_)) return true;

    size_t widest = 0;
    for (size_t i = 1; i < circuit_.variables; ++i)
      widest = width_of(i) > width_of(widest) ? i : widest;
    if (circuit_.variables > 0 && width_of(widest) > 0) return covers_halves(widest);
    if (gap_ > allowed_) return fail_at_point();
    bound_ = gap_.get_si();
    return true;
  }

  bool covers_halves(size_t variable) {
    Circuit::Interval& range = circuit_.gates[variable].value;
    const BigInt last = last_of_lower_half(variable);
    const auto covers_with = [&](BigInt& end, BigInt value) {
      std::swap(end, value);
      const bool is_covered = covers_box();
      std::swap(end, value);
      return is_covered;
    };
    // Small accumulators are the easiest to reach, so a suspect is sought among them first.
    if (last < 0) return covers_with(range.low, last + 1) && covers_with(range.high, last);
    return covers_with(range.high, last) && covers_with(range.low, last + 1);
  }

  // Where the middle one of a staircase's steps begins, if it is on this variable plus a number.
  static std::optional<BigInt> middle_start(const Circuit::Gate& gate, size_t variable) {
    const auto* stepped = gate.atom->as<atom::Stepped>();
    if (stepped == nullptr || gate.value.low == gate.value.high) return std::nullopt;
    const Circuit::Line& x = gate.operands[0];
    if (x.terms.size() != 1 || x.terms[0].first != variable || x.terms[0].second != 1)
      return std::nullopt;
    const atom::Stepped::Row& row = stepped->rows[gate.operands[1].constant.get_si()];
    return row.starts[(row.place_of(x.numerator.low) + row.place_of(x.numerator.high) + 1) / 2] -
           x.constant;
  }

  // At a threshold of a rounding of this variable alone, if there is one; else in the middle.
  BigInt last_of_lower_half(size_t variable) const {
    const Circuit::Interval& range = circuit_.gates[variable].value;
    for (const Circuit::Gate& gate : circuit_.gates) {
      if (const std::optional<BigInt> start = middle_start(gate, variable))
        return std::clamp<BigInt>(*start - 1, range.low, range.high - 1);
      const auto* rounded = gate.atom->as<atom::Rounded>();
      if (rounded == nullptr || rounded->mode != atom::Rounded::TiesToEven ||
          gate.value.low == gate.value.high)
        continue;
      const Circuit::Line& x = gate.operands[0];
      if (x.terms.size() != 1 || x.terms[0].first != variable) continue;
      const BigInt twice_tie = (gate.value.low + gate.value.high) / 2 * 2 +
                               (gate.value.low + gate.value.high < 0 ? -1 : 1);
      const BigInt& slope = x.terms[0].second;
      BigInt last;
      round_quotient(last, (twice_tie * x.denominator - 2 * x.constant) * sgn(slope),
                     2 * abs(slope), atom::Rounded::Down);
      return std::clamp<BigInt>(last, range.low, range.high - 1);
    }
    return (range.low + range.high) >> 1;
  }

  bool fail(std::string doubt) {
    if (result_.doubt.empty()) result_.doubt = std::move(doubt);
    return false;
  }

  bool fail_at_point() {
    Suspect& suspect = result_.suspects.emplace_back(
        Suspect{element_of_channel(channel_, circuit_.channels(), shape_)});
    bool are_shared = true;
    for (size_t i = 0; i < circuit_.variables; ++i) {
      const Circuit::Gate& gate = circuit_.gates[i];
      suspect.values.emplace_back(gate.slot, gate.value.low.get_si());
      are_shared = are_shared && gate.is_shared;
    }
    return fail(
        are_shared
            ? "they are too far apart at some values within their integers' ranges"
            : "they differ in their weights, their movement or an operator that has no bound");
  }

  Circuit circuit_;
  const Shape& shape_;
  const int64_t allowed_;
  int64_t enough_ = 0;  // A gap that is not worth narrowing.
  int64_t bound_ = 0;
  int64_t channel_ = 0;
  int64_t boxes_ = 0;
  int64_t limit_ = 0;
  BigInt gap_;
  Distance result_;
};

// How many operands both atoms pick their elements from in the same way; 0 if they do not.
size_t selected_alike(const Atom* a, const Atom* b) {
  if (a == nullptr || b == nullptr || a == b || a->action != b->action ||
      !std::ranges::equal(a->operands, b->operands, {}, &Term::shape, &Term::shape)) {
    return 0;
  }
  const auto* applied = a->as<atom::Applied>();
  if (applied == nullptr) return a->as<atom::Moved>() != nullptr ? 1 : 0;
  if (std::holds_alternative<op::Gather>(applied->op))
    return is_same(a->operands[1], b->operands[1]) ? 1 : 0;
  return is_selection(applied->op) ? a->operands.size() : 0;
}

// Picking elements, or the largest of several, widens no distance.
Distance distance_through_selection(const Algebra& algebra, const Sum& first, const Sum& second,
                                    size_t count, int64_t allowed) {
  const Atom& a = *algebra.sole_atom(first);
  const Atom& b = *algebra.sole_atom(second);
  const Sum first_offset = Sum::fixed(first.constant);
  const Sum second_offset = Sum::fixed(second.constant);
  std::vector<std::pair<Term, Term>> parts;
  for (size_t i = 0; i < count; ++i) {
    const Shape& shape = a.operands[i].shape;
    parts.push_back(
        {{a.operands[i].sum + first_offset, shape}, {b.operands[i].sum + second_offset, shape}});
  }
  if (const auto* moved = a.as<atom::Moved>(); moved != nullptr && moved->order.fills())
    parts.push_back({{first_offset}, {second_offset}});

  Distance widest{0};
  for (const auto& [one, other] : parts) {
    Distance distance = distance_between(algebra, one, other, allowed);
    if (!distance.bound) return distance;
    widest.bound = std::max(widest.bound, distance.bound);
  }
  return widest;
}

}  // namespace

Distance distance_between(const Algebra& algebra, const Term& first, const Term& second,
                          int64_t allowed) {
  if (is_same(first, second)) return {0};
  if (!algebra.is_whole(first.sum) || !algebra.is_whole(second.sum))
    return {.doubt = "they differ in float operators"};
  const size_t selected =
      selected_alike(algebra.sole_atom(first.sum), algebra.sole_atom(second.sum));
  if (selected > 0)
    return distance_through_selection(algebra, first.sum, second.sum, selected, allowed);
  try {
    return Search(algebra, first, second, allowed).run();
  } catch (const Unproved& failure) {
    return {.doubt = failure.reason};
  }
}

}  // namespace exactq::prover::pairing
