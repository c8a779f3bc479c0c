#include "prover/ties.hpp"

#include <cmath>

#include "prover/linear.hpp"
#include "prover/solver.hpp"

namespace exactq::prover {
namespace {

constexpr int64_t kBoundariesTried = 64;

// The integer a within `range` that brings rest + scale * a nearest to a tie, among a run of ties.
std::optional<int64_t> nearest_to_tie(const plan::Requantize::Channel& channel, double scale,
                                      double rest, Range range, std::mt19937_64& random) {
  const auto [least, most] = std::minmax({rest + scale * static_cast<double>(range.low),
                                          rest + scale * static_cast<double>(range.high)});
  const double first =
      std::max(std::floor(least), static_cast<double>(channel.clamp.low - channel.zero_point));
  const double end =
      std::min(std::ceil(most), static_cast<double>(channel.clamp.high - channel.zero_point));
  if (!(first < end)) return std::nullopt;

  const auto ties = static_cast<uint64_t>(end - first);
  const uint64_t start = random() % ties;
  std::optional<int64_t> best;
  double best_distance = INFINITY;
  for (uint64_t i = 0; i < std::min<uint64_t>(ties, kBoundariesTried); ++i) {
    const double exact = (first + static_cast<double>((start + i) % ties) + 0.5 - rest) / scale;
    const double whole = std::nearbyint(exact);
    if (whole >= static_cast<double>(range.low) && whole <= static_cast<double>(range.high) &&
        std::fabs(exact - whole) < best_distance) {
      best_distance = std::fabs(exact - whole);
      best = static_cast<int64_t>(whole);
    }
  }
  return best;
}

// Steers the first operand, and leaves the others as they are.
bool steer_element(const Graph& graph, const plan::Plan& plan, const plan::Step& step,
                   int64_t element, std::mt19937_64& random, Tensors& tensors) {
  const plan::Requantize::Channel& channel =
      std::get<plan::Requantize>(step.action).channels.at(element, step.shape);
  const auto place = [&](size_t i) {
    return broadcast_index(element, plan.steps[step.operands[i]].shape, step.shape);
  };
  if (channel.estimate.scales[0] == 0) return false;
  double rest = channel.offset.get_d();
  for (size_t i = 1; i < step.operands.size(); ++i) {
    const std::optional<LinearElement> other =
        linearize(graph, plan, tensors, step.operands[i], place(i));
    if (!other) return false;
    rest += channel.scales[i].get_d() * static_cast<double>(other->value);
  }
  const std::optional<int64_t> target = nearest_to_tie(channel, channel.scales[0].get_d(), rest,
                                                       plan.steps[step.operands[0]].range, random);
  return target && steer(graph, plan, step.operands[0], place(0), *target, tensors);
}

}  // namespace

int steer_to_ties(const Graph& graph, const plan::Plan& plan, int count, std::mt19937_64& random,
                  Tensors& tensors) {
  int reached = 0;
  for (const plan::Step& step : plan.steps) {
    if (!std::holds_alternative<plan::Requantize>(step.action) || step.operands.empty()) continue;
    for (int i = 0; i < count; ++i) {
      const auto element =
          static_cast<int64_t>(random() % static_cast<uint64_t>(element_count(step.shape)));
      if (steer_element(graph, plan, step, element, random, tensors)) ++reached;
    }
  }
  return reached;
}

}  // namespace exactq::prover
