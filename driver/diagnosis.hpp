#pragma once

#include <string>
#include <vector>

#include "driver/check_results.hpp"
#include "graph/region.hpp"

// What every form of `check` says of a foreign tensor.
namespace exactq {

// The two must have the same type and shape.
ObservedError observed_error(const Tensor& exact, const Tensor& foreign);

// The known mistake or named arithmetic that gives `foreign` for the region's inputs in `tensors`,
// where `exact` is right. Failing that, a mistake that comes within 1 ULP of a result that is
// farther off. Empty if there is none, or if so few elements differ that it may fit by chance.
std::string name_cause(const Graph& graph, const Region& region, const Tensors& tensors,
                       const Tensor& exact, const Tensor& foreign);

// For a region that is within its allowance: says so if its differences go one way, as those of
// rounding to nearest do not. Empty otherwise.
std::string name_lean(const Graph& graph, const Region& region, const Tensors& tensors,
                      const Tensor& exact, const Tensor& foreign);

void sort_worst_first(std::vector<Finding>& findings);

}  // namespace exactq
