#pragma once

#include <map>
#include <memory>
#include <optional>
#include <vector>

#include "engine/workspace.hpp"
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
std::optional<Operand> apply(const plan::Step& step, const std::vector<Operand>& operands,
                             Workspace& workspace);

// A DynamicParameter, which apply() does not take, from the extremes of its operand, which is
// float32.
std::optional<Operand> dynamic_parameter(const plan::Step& step,
                                         kernels::real::Bounds<double> values);

using WideTensor = kernels::real::Wide<Operand>;

// What the plans of one run leave for later ones to start from.
class Carried {
 public:
  Carried() = default;
  explicit Carried(const Graph& graph);

  void clear();

  // How often the graph's nodes take a value.
  int uses_of(ValueId value) const { return value == kNone ? 0 : uses_[value]; }

  bool contains(ValueId real) const { return reals_.contains(real); }
  void put(ValueId real, WideTensor numbers) { reals_[real] = std::move(numbers); }
  WideTensor take(ValueId real) { return std::move(reals_.extract(real).mapped()); }

  // The least and the greatest element of a stored value, worked out once for neighbouring calls.
  kernels::real::Bounds<double> extremes_of(ValueId stored, const Operand& x, Isa isa);

 private:
  std::vector<int> uses_;
  std::map<ValueId, WideTensor> reals_;
  ValueId measured_ = kNone;
  kernels::real::Bounds<double> extremes_{};
};

// A plan's Enclosure steps and the last step, which decides on them.
class Estimator {
 public:
  // Whether the plan ends so.
  static bool handles(const plan::Plan& plan);

  // `constants` has an entry for each slot, set for the leaves that never change. All arguments
  // must outlive it, and before each run `carried` must hold the same of the plan's values as now.
  Estimator(const plan::Plan& plan, const std::vector<Operand>& constants, Carried& carried,
            Workspace& workspace);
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
