#pragma once

#include <map>
#include <memory>
#include <optional>
#include <vector>

#include "kernels/isa.hpp"
#include "kernels/real/kernels.hpp"
#include "rewriter/plan/plan.hpp"

// Every plan step that has no specialized kernel, on row-major tensors.
namespace exactq::engine::general {

// An Integer slot's values are `codes` minus `zero_point`; the codes may have any integer type.
// A Stored slot's are `codes` as they are.
struct Operand {
  Tensor codes;
  int64_t zero_point = 0;
};

// An Apply step in the Integer domain on Integer operands, or in the Stored domain. An Integer
// result has any integer type that holds its range. Nothing if some element has no meaning.
std::optional<Operand> apply(const plan::Step& step, const std::vector<Operand>& operands, Isa isa);

using WideTensor = kernels::real::Wide<Operand>;

// Real values that the plans of one run have enclosed, for later ones to start from.
using Carried = std::map<ValueId, WideTensor>;

// A plan's Enclosure steps and the last step, which decides on them.
class Estimator {
 public:
  // Whether the plan ends so.
  static bool handles(const plan::Plan& plan);

  // `constants` has an entry for each slot, set for the leaves that never change. `carried` must
  // outlive it, and before each run hold the same of the plan's values as now.
  Estimator(const plan::Plan& plan, const std::vector<Operand>& constants, Carried& carried,
            Isa isa);
  ~Estimator();

  // False for a leaf that only carried values are computed from.
  bool needs(plan::Slot leaf) const;

  struct Result {
    Tensor output;
    std::vector<int64_t> close_calls;  // Elements of the output that are not set; ascending.
  };

  // `slots` has an entry for each slot, set for the leaves that it needs: the Integer and Stored
  // operands of these steps. Nothing if some value may have no meaning; the host then evaluates the
  // region.
  std::optional<Result> run(const std::vector<Operand>& slots);

 private:
  struct State;
  std::unique_ptr<State> state_;
};

}  // namespace exactq::engine::general
