#include "prover/solver.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "prover/linear.hpp"

namespace exactq::prover {
namespace {

constexpr size_t kPairedUnknowns = 24;
constexpr int64_t kPairReach = 256;

// Takes as much of the gap as each unknown can, the steepest first.
int64_t close_greedily(std::vector<Unknown>& unknowns, int64_t gap) {
  for (Unknown& unknown : unknowns) {
    const int64_t wanted = unknown.value + gap / unknown.slope;
    const int64_t reached = std::clamp(wanted, unknown.range.low, unknown.range.high);
    gap -= (reached - unknown.value) * unknown.slope;
    unknown.value = reached;
  }
  return gap;
}

bool close_with_pair(Unknown& a, Unknown& b, int64_t gap) {
  if (gap % std::gcd(a.slope, b.slope) != 0) return false;
  for (int64_t change = -kPairReach; change <= kPairReach; ++change) {
    const int64_t rest = gap - change * a.slope;
    if (!a.admits(change) || rest % b.slope != 0 || !b.admits(rest / b.slope)) continue;
    a.value += change;
    b.value += rest / b.slope;
    return true;
  }
  return false;
}

// A gap that is smaller than every slope is a difference of two of them.
void close_with_some_pair(std::vector<Unknown>& unknowns, int64_t gap) {
  const size_t stride = unknowns.size() / kPairedUnknowns + 1;
  for (size_t a = unknowns.size(); a-- > 0 && unknowns.size() - a <= kPairedUnknowns;) {
    for (size_t b = 0; b < a; b += stride) {
      if (close_with_pair(unknowns[a], unknowns[b], gap)) return;
    }
  }
}

}  // namespace

void close_gap(std::vector<Unknown> unknowns, int64_t gap, Tensors& tensors) {
  std::ranges::sort(unknowns, std::greater<>(),
                    [](const Unknown& unknown) { return std::abs(unknown.slope); });

  if (const int64_t rest = close_greedily(unknowns, gap); rest != 0)
    close_with_some_pair(unknowns, rest);
  for (const Unknown& unknown : unknowns)
    tensors[unknown.input].set_integer(unknown.element, unknown.value);
}

bool steer(const Graph& graph, const plan::Plan& plan, plan::Slot slot, int64_t element,
           int64_t target, Tensors& tensors) {
  const std::optional<LinearElement> before = linearize(graph, plan, tensors, slot, element);
  if (!before || !plan.steps[slot].range.contains({target, target})) return false;
  std::vector<Unknown> unknowns;
  for (const auto& [place, slope] : before->slopes) {
    const Tensor& tensor = tensors[place.first];
    if (slope == 0) continue;
    unknowns.push_back({place.first, place.second, slope, tensor.integer_at(place.second),
                        range_of(tensor.type())});
  }
  close_gap(std::move(unknowns), target - before->value, tensors);
  return linearize(graph, plan, tensors, slot, element)->value == target;
}

}  // namespace exactq::prover
