#pragma once

#include <optional>
#include <string>
#include <vector>

#include "driver/check_results.hpp"
#include "graph/tensor.hpp"
#include "oracle/float_error/bounds.hpp"

// The rule for a tensor that is more than --max-ulp off. It is wrong beyond what rounding can do,
// right within what rounding typically does, and else in doubt.
namespace exactq::judging {

struct Judgement {
  std::optional<ObservedError> error;  // Nothing if the type or the shape is wrong.
  int64_t excused = 0;                 // Elements beyond max_ulp, but within the typical error.
  std::optional<Finding> finding;      // Without its tensor and its witness.
  std::string doubt;                   // Why it is neither right nor wrong.
  // The doubt is only that rounding could hide any fault on these inputs.
  bool is_blind = false;

  bool is_right() const { return !finding && doubt.empty(); }
};

// Two tensors of one type and shape, and the distance that needs no excuse.
struct Comparison {
  Tensor exact;
  Tensor actual;
  int64_t max_ulp = 0;
  bool is_discrete = false;  // They hold indices or truth values, for which nothing is typical.
  double least_size = 0;     // Of the values, where they are small only by cancellation.
};

// Sets the finding, if there is one.
void weigh_possible(const Comparison& pair, const std::vector<oracle::FloatBounds>& bounds,
                    Judgement& judgement);
// For what has no finding. Sets the doubt, or counts what is excused.
void weigh_typical(const Comparison& pair, const std::vector<oracle::TypicalError>& errors,
                   Judgement& judgement);

// Of the finite values; for integers, about their mean.
double root_mean_square(const Tensor& tensor);

}  // namespace exactq::judging
