#pragma once

#include <functional>
#include <optional>
#include <string>

#include "graph/region.hpp"
#include "rewriter/plan/plan.hpp"

// Decides how far a plan can be from its region, for all inputs. It trusts nothing in the plan.
namespace exactq::prover {

// An input that was run on both sides.
struct Witness {
  Tensors inputs;
  int64_t element = 0;  // Of the output, where the two differ most.
  double expected = 0;
  double actual = 0;
};

struct Proof {
  enum Verdict : uint8_t { Proved, Refuted, Undecided } verdict = Undecided;
  int64_t bound_ulp = 0;  // If proved.
  std::string reason;     // If not.
  std::optional<Witness> witness;
};

// Runs the plan on the region's inputs.
using PlanRunner = std::function<Tensor(const Tensors&)>;

// Whether the plan is within `max_ulp` on every input that has a meaning. The proof holds for the
// values of the plan's parameters in `tensors`. `run` is called only to confirm a witness.
Proof prove(const Graph& graph, const Region& region, const Tensors& tensors,
            const plan::Plan& plan, const PlanRunner& run, int64_t max_ulp = 0);

}  // namespace exactq::prover
