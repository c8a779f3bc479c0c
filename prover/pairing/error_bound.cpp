#include "prover/pairing/circuit.hpp"
#include "prover/pairing/exact_rounding.hpp"

// Bounds a difference with no search, by treating each rounding as a small error.
namespace exactq::prover::pairing {
namespace {

using Gate = Circuit::Gate;
using Line = Circuit::Line;

struct Span {
  Rational low;
  Rational high;

  static Span of(const Circuit::Interval& interval, const BigInt& unit) {
    return {Rational(interval.low) / unit, Rational(interval.high) / unit};
  }
  Rational magnitude() const { return std::max<Rational>(-low, high); }
  Span operator+(const Span& other) const { return {low + other.low, high + other.high}; }
  Span operator*(const Rational& by) const {
    return by > 0 ? Span{low * by, high * by} : Span{high * by, low * by};
  }
  Span operator-(const Span& other) const { return *this + other * -1; }
};

// The sum of slope * gate, plus something within `rest`.
struct Plane {
  std::map<size_t, Rational> slopes;
  Span rest;

  void add(const Plane& other, const Rational& by) {
    for (const auto& [gate, slope] : other.slopes) {
      if ((slopes[gate] += slope * by) == 0) slopes.erase(gate);
    }
    rest = rest + other.rest * by;
  }
};

// A plane, clamped between something within `floor` and something within `ceiling`.
struct Ramp {
  Plane plane;
  Span floor;
  Span ceiling;
};

class ErrorAnalysis {
 public:
  explicit ErrorAnalysis(const Circuit& circuit) : gates_(circuit.gates) {
    for (size_t i = 0; i < gates_.size(); ++i) planes_.push_back(plane_of_gate(i));
  }

  Rational distance(const Line& first, const Line& second) const {
    const Ramp a = ramp_of(first);
    Ramp b = ramp_of(second);
    b.plane.add(a.plane, -1);
    // A clamp moves no more than the one of its three arguments that moves most.
    return std::max({span_of(b.plane).magnitude(), (b.floor - a.floor).magnitude(),
                     (b.ceiling - a.ceiling).magnitude()});
  }

 private:
  Span span_of(const Plane& plane) const {
    Span span = plane.rest;
    for (const auto& [gate, slope] : plane.slopes)
      span = span + Span::of(gates_[gate].value, gates_[gate].unit) * slope;
    return span;
  }

  Plane plane_of(const Line& line) const {
    Plane plane{{}, Span::of({line.constant, line.constant}, line.denominator)};
    for (const auto& [gate, factor] : line.terms)
      plane.add(planes_[gate], Rational(factor * gates_[gate].unit) / line.denominator);
    return plane;
  }

  // What the gate adds to its operand, if that is little.
  static std::optional<Span> error_of(const Gate& gate) {
    const Line& x = gate.operands[0];
    if (const auto* rounded = gate.atom->as<atom::Rounded>()) {
      if (rounded->mode == atom::Rounded::TiesToEven) return Span{Rational(-1, 2), Rational(1, 2)};
      const Rational most = 1 - 1 / Rational(x.denominator);
      const bool may_rise = rounded->mode == atom::Rounded::TowardZero && x.numerator.low < 0;
      return Span{-most, may_rise ? most : Rational(0)};
    }
    if (const auto* to_float = gate.atom->as<atom::RoundedToFloat>()) {
      const Rational half =
          spacing_at(Span::of(x.numerator, x.denominator).magnitude(), format_of(to_float->type)) /
          2;
      return Span{-half, half};
    }
    const bool is_idle = gate.atom->as<atom::Clamped>() != nullptr &&
                         gate.clamp.low <= x.numerator.low && x.numerator.high <= gate.clamp.high;
    return is_idle ? std::optional(Span{}) : std::nullopt;
  }

  Plane plane_of_gate(size_t i) const {
    const Gate& gate = gates_[i];
    if (gate.value.low == gate.value.high) return {{}, Span::of(gate.value, gate.unit)};
    const std::optional<Span> error =
        gate.operands.empty() || gate.is_shared ? std::nullopt : error_of(gate);
    if (!error) return {{{i, Rational(1)}}};
    Plane plane = plane_of(gate.operands[0]);
    plane.rest = plane.rest + *error;
    return plane;
  }

  Ramp ramp_of(const Line& line) const {
    const Plane plane = plane_of(line);
    const Gate* gate = plane.slopes.size() == 1 ? &gates_[plane.slopes.begin()->first] : nullptr;
    if (gate == nullptr || gate->is_shared || gate->atom->as<atom::Clamped>() == nullptr) {
      const auto [low, high] = span_of(plane);
      return {plane, {low, low}, {high, high}};
    }
    const Rational& slope = plane.slopes.begin()->second;
    const Span clamp = Span::of(gate->clamp, gate->unit);
    const auto outside = [&](const Span& end) {
      return Span{std::clamp(end.low, clamp.low, clamp.high),
                  std::clamp(end.high, clamp.low, clamp.high)} *
                 slope +
             plane.rest;
    };
    const Ramp inside = ramp_of(gate->operands[0]);
    Ramp ramp{{{}, plane.rest}, outside(inside.floor), outside(inside.ceiling)};
    ramp.plane.add(inside.plane, slope);
    if (slope < 0) std::swap(ramp.floor, ramp.ceiling);
    return ramp;
  }

  const std::vector<Gate>& gates_;
  std::vector<Plane> planes_;
};

}  // namespace

BigInt bound_by_error(const Circuit& circuit) {
  // Both sides are whole, so their distance is too.
  return round_to_integer(ErrorAnalysis(circuit).distance(circuit.first, circuit.second),
                          atom::Rounded::Down);
}

}  // namespace exactq::prover::pairing
