#include "prover/arithmetic/staircase.hpp"

#include <algorithm>
#include <cmath>

#include "prover/rounding.hpp"

namespace exactq::prover {
namespace {

double clamped(double value, int64_t low, int64_t high) {
  return std::clamp(value, static_cast<double>(low), static_cast<double>(high));
}

}  // namespace

int64_t nearest_even_within(const Rational& value, Range clamp) {
  return GridPoint{1, 0, clamp}.code(value);
}

Staircase::Staircase(Rational slope, Rational offset, Range clamp)
    : slope_(std::move(slope)),
      offset_(std::move(offset)),
      rough_slope_(slope_.get_d()),
      rough_offset_(offset_.get_d()),
      clamp_(clamp) {}

int64_t Staircase::operator()(int64_t t) const {
  // Three conversions and two operations each err by at most 2^-52 of these magnitudes.
  const double term = rough_slope_ * static_cast<double>(t);
  const double error = (std::fabs(term) + std::fabs(rough_offset_)) * 0x1p-49;
  const double value = term + rough_offset_;
  const double low = std::ceil(clamped(value - error, clamp_.low, clamp_.high) - 0.5);
  const double high = std::floor(clamped(value + error, clamp_.low, clamp_.high) + 0.5);
  if (low == high) return static_cast<int64_t>(low);
  return nearest_even_within(slope_ * t + offset_, clamp_);
}

int64_t Staircase::end_of_step(int64_t t, int64_t limit) const {
  const Staircase& code_at = *this;
  const int64_t code = code_at(t);
  if (code_at(limit) == code) return limit;
  // The end lies in [t, limit). Doubles nearly always find it, and bisection does otherwise.
  const auto narrow = [&](int64_t probe) { (code_at(probe) == code ? t : limit) = probe; };
  const double tie = static_cast<double>(code) + std::copysign(0.5, rough_slope_);
  const auto guess =
      static_cast<int64_t>(clamped(std::floor((tie - rough_offset_) / rough_slope_), t, limit));
  for (const int64_t probe : {guess, guess + 1, guess - 1}) {
    if (t < probe && probe < limit) narrow(probe);
  }
  while (limit - t > 1) narrow(t + (limit - t) / 2);
  return t;
}

double Staircase::distance_to_tie(int64_t t) const {
  const double value = rough_slope_ * static_cast<double>(t) + rough_offset_;
  return std::fabs(value - std::floor(value) - 0.5);
}

}  // namespace exactq::prover
