#pragma once

#include <algorithm>
#include <deque>
#include <map>
#include <optional>
#include <set>
#include <variant>

#include "prover/pairing/order.hpp"
#include "prover/sum.hpp"

// The terms in which two models are compared. A term is a sum of atoms, and atoms that are built
// alike are one atom, whichever model they come from. So here a Slot names an atom.
namespace exactq::prover::pairing {

// Every atom of the sum has the term's shape.
struct Term {
  Sum sum;
  Shape shape;
};

namespace atom {

// A tensor that both models have, and that may hold any values within its bounds.
struct Leaf {
  int number;
  bool operator==(const Leaf&) const = default;
};
// A constant that is too large to hold as rationals, or is not finite.
struct Constant {
  Tensor value;
  bool operator==(const Constant&) const = default;
};
// Fills with zero.
struct Moved {
  Order order;
  bool operator==(const Moved&) const = default;
};
// The exact result of an operator that mixes elements, on finite operands.
struct Applied {
  Operator op;
  bool operator==(const Applied&) const = default;
};
// A node as a graph has it, of which nothing is known but that it is a function of its operands.
struct Opaque {
  enum Kind : uint8_t { Integer, Float, Real };
  Operator op;
  std::vector<Kind> operands;
  std::optional<DataType> stored_as;
  Slot unlike_any = kNone;  // Set apart, if it depends on more than its operands' terms.
  bool operator==(const Opaque&) const = default;
};

// The rest are elementwise.
struct Rounded {
  enum Mode : uint8_t { Down, TowardZero, TiesToEven } mode;
  bool operator==(const Rounded&) const = default;
};
struct RoundedToFloat {
  DataType type;
  bool operator==(const RoundedToFloat&) const = default;
};
struct Clamped {
  Exacts low;
  Exacts high;
  bool operator==(const Clamped&) const = default;
};
// A negative index counts from the end.
struct LookedUp {
  std::vector<int64_t> entries;
  bool operator==(const LookedUp&) const = default;
};
// Of a value and the number of a row: the level of the row's last start that the value reaches, or
// else its first level. Starts ascend.
struct Stepped {
  struct Row {
    std::vector<int64_t> starts;
    std::vector<int64_t> levels;
    bool operator==(const Row&) const = default;

    int64_t place_of(const BigInt& value) const {
      return std::upper_bound(starts.begin() + 1, starts.end(), value) - starts.begin() - 1;
    }
  };
  std::vector<Row> rows;
  bool operator==(const Stepped&) const = default;
};
struct Multiplied {
  bool operator==(const Multiplied&) const = default;
};

}  // namespace atom

struct Bounds {
  Exacts low;
  Exacts high;

  static Bounds of(Range range) { return {Exacts(range.low), Exacts(range.high)}; }
  const Rational& least() const { return *std::ranges::min_element(low.values); }
  const Rational& most() const { return *std::ranges::max_element(high.values); }
  Rational magnitude() const { return std::max<Rational>(-least(), most()); }
  bool is_within(Range range) const { return range.low <= least() && most() <= range.high; }
  Bounds overall() const { return {Exacts(least()), Exacts(most())}; }
};

inline Bounds hull(const Bounds& a, const Bounds& b) {
  return {Exacts(std::min(a.least(), b.least())), Exacts(std::max(a.most(), b.most()))};
}

struct Atom {
  std::variant<atom::Leaf, atom::Constant, atom::Moved, atom::Applied, atom::Opaque, atom::Rounded,
               atom::RoundedToFloat, atom::Clamped, atom::LookedUp, atom::Stepped, atom::Multiplied>
      action;
  std::vector<Term> operands;
  Shape shape;
  std::optional<Bounds> bounds;  // Nothing if it may be infinite or NaN.
  bool is_whole = false;

  template <class Action>
  const Action* as() const {
    return std::get_if<Action>(&action);
  }
};

// Without zero coefficients or idle axes, and in the order of the atoms.
Sum normalized(Sum sum);
// Of two normalized sums.
bool is_same(const Sum& a, const Sum& b);
inline bool is_same(const Term& a, const Term& b) {
  return a.shape == b.shape && is_same(a.sum, b.sum);
}

// Widens `channels` to the axes along which the coefficients, or the bounds, vary.
void include_channels(const Sum& sum, Shape& channels);
void include_channels(const Bounds& bounds, Shape& channels);

class Algebra {
 public:
  const Atom& operator[](Slot slot) const { return atoms_[slot]; }

  // The atom as a sum; its value, if its bounds leave only one.
  Sum add(Atom atom);
  Slot size() const { return static_cast<Slot>(atoms_.size()); }
  // The result of `attempt`, if it is made of atoms that were there before. It leaves no new ones.
  std::optional<Sum> if_known(const std::function<Sum()>& attempt);

  // The atoms with this one in an operand, oldest first.
  const std::vector<Slot>& readers(Slot slot) const { return readers_[slot]; }
  // Those of the sum, and all that they are made of.
  void add_atoms_below(const Sum& sum, std::set<Slot>& atoms) const;
  // The shapes that products with a right operand of this shape have had.
  std::set<Shape> matmul_shapes(const Shape& right) const;

  Term constant(const Tensor& value);
  bool is_constant(const Sum& sum) const;
  // With each finite constant atom written out.
  Sum expanded(const Sum& sum) const;
  // The values of a constant term, if they are whole numbers that int64 holds easily.
  std::optional<Tensor> integers_of(const Term& term) const;

  // The atom, if the sum is just that plus one number.
  const Atom* sole_atom(const Sum& sum) const;
  bool is_whole(const Sum& sum) const;
  // A number of moderate size that makes the sum whole when it multiplies it.
  std::optional<Rational> denominator(const Sum& sum) const;
  std::optional<Bounds> bounds(const Sum& sum) const;

 private:
  std::optional<Bounds> termwise_bounds(const Sum& sum) const;
  // Calls `visit` with each list that holds the atom, or would.
  template <class Visit>
  void for_each_list(const Atom& atom, Visit visit);

  std::deque<Atom> atoms_;
  std::vector<std::vector<Slot>> readers_;
  std::map<size_t, std::vector<Slot>> roots_;  // Those that read none, by a hash.
  std::map<Shape, std::set<Shape>> matmul_shapes_;
};

}  // namespace exactq::prover::pairing
