#include "prover/witness.hpp"

#include <algorithm>
#include <random>

#include "graph/error.hpp"
#include "graph/ulp.hpp"
#include "oracle/oracle.hpp"
#include "prover/solver.hpp"

namespace exactq::prover {
namespace {

constexpr int kRandomTries = 16;
constexpr int kMostSolvedTries = 32;

Tensor random_tensor(const Value& value, std::mt19937_64& random) {
  Tensor tensor(value.type, value.shape);
  for (int64_t i = 0; i < tensor.size(); ++i) {
    if (plan::domain_of(value.type) == plan::Domain::Integer) {
      const Range range = range_of(value.type);
      tensor.set_integer(i, std::uniform_int_distribution<int64_t>(range.low, range.high)(random));
    } else {
      // Small numbers that every float type has; for an index, zero.
      tensor.set_real(i, is_float(value.type) ? static_cast<double>(random() % 8) / 2 - 2 : 0);
    }
  }
  return tensor;
}

Tensors random_inputs(const Graph& graph, const Region& region, const Tensors& parameters,
                      const plan::Plan& plan, std::mt19937_64& random) {
  Tensors tensors(graph.values.size());
  for (const ValueId id : region.inputs) {
    const Value& value = graph.values[id];
    const bool is_parameter = std::ranges::count(plan.parameters, id) != 0;
    tensors[id] = value.constant ? value.constant
                  : is_parameter ? parameters[id]
                                 : random_tensor(value, random);
  }
  return tensors;
}

bool reach(const Graph& graph, const plan::Plan& plan, const Suspect& suspect, Tensors& tensors) {
  const plan::Step& step = plan.steps[suspect.slot];
  for (size_t i = 0; i < step.operands.size(); ++i) {
    const int64_t element =
        broadcast_index(suspect.element, plan.steps[step.operands[i]].shape, step.shape);
    if (!steer(graph, plan, step.operands[i], element, suspect.operands[i], tensors)) return false;
  }
  return true;
}

std::optional<Witness> try_inputs(const Graph& graph, const Region& region, const PlanRunner& run,
                                  const Tensors& tensors, int64_t allowed) {
  try {
    const Tensor expected = oracle::evaluate(graph, region, tensors);
    const Tensor actual = run(tensors);
    const Difference difference = difference_between(expected, actual);
    if (difference.max_ulp <= allowed) return std::nullopt;
    return Witness{tensors, difference.worst, expected.real_at(difference.worst),
                   actual.real_at(difference.worst)};
  } catch (const NoMeaning&) {
    return std::nullopt;
  }
}

}  // namespace

std::optional<Witness> find_witness(const Graph& graph, const Region& region,
                                    const Tensors& parameters, const plan::Plan& plan,
                                    const PlanRunner& run, const std::vector<Suspect>& suspects,
                                    int64_t allowed) {
  std::mt19937_64 random;
  int solved = 0;
  for (const Suspect& suspect : suspects) {
    Tensors tensors = random_inputs(graph, region, parameters, plan, random);
    if (!reach(graph, plan, suspect, tensors)) continue;
    if (auto witness = try_inputs(graph, region, run, tensors, allowed)) return witness;
    if (++solved == kMostSolvedTries) break;
  }
  for (int attempt = 0; attempt < kRandomTries; ++attempt) {
    const Tensors tensors = random_inputs(graph, region, parameters, plan, random);
    if (auto witness = try_inputs(graph, region, run, tensors, allowed)) return witness;
  }
  return std::nullopt;
}

}  // namespace exactq::prover
