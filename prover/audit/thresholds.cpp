#include "prover/audit/thresholds.hpp"

#include <algorithm>
#include <cmath>

namespace exactq::prover {
namespace {

// Calls `visit` with both ends of each step of the exact function, while it returns true. On a step
// the exact code is constant, so a monotone target is farthest from it at one of the ends.
void visit_ends_of_steps(const Staircase& exact, Range range,
                         const std::function<bool(int64_t)>& visit) {
  for (int64_t first = range.low; first <= range.high;) {
    const int64_t last = exact.end_of_step(first, range.high);
    if (!visit(first) || (last != first && !visit(last))) return;
    first = last + 1;
  }
}

}  // namespace

int64_t bound_for_error(double error) {
  return static_cast<int64_t>(std::min(error * (1 + 0x1p-40) + 0.5, 0x1p60));
}

int64_t Comparison::largest_distance(int64_t most) const {
  if (!monotone.contains(range)) return most;
  int64_t largest = 0;
  visit_ends_of_steps(exact, range, [&](int64_t t) {
    largest = std::max(largest, distance_at(t));
    return largest < most;
  });
  return largest;
}

std::vector<int64_t> Comparison::suspects(int64_t allowed) const {
  std::vector<std::tuple<int64_t, int64_t, int64_t>> ranked;
  const auto consider = [&](int64_t t) {
    if (!range.contains({t, t})) return true;
    if (const int64_t distance = distance_at(t); distance > allowed)
      ranked.emplace_back(-distance, std::abs(t), t);
    return true;
  };
  visit_ends_of_steps(exact, range, consider);
  for (const int64_t t : {int64_t{0}, monotone.low - 1, monotone.high + 1}) consider(t);
  std::ranges::sort(ranked);
  std::vector<int64_t> points;
  for (const auto& [distance, magnitude, t] : ranked) points.push_back(t);
  return points;
}

}  // namespace exactq::prover
