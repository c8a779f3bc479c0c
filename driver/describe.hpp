#pragma once

#include <optional>

#include "driver/program.hpp"
#include "driver/results.hpp"

// Puts regions and differences into the user's terms.
namespace exactq {

RegionResult describe_region(const Model& model, const Graph& graph, const Region& region,
                             const Lowered& lowered);

// Leaves Q and DQ out of a list of operator types, if it has any other.
void drop_conversions(std::vector<std::string>& operators);

// "integer", "table", "enclosure" or "ieee".
std::string method_of(const plan::Plan& plan);

// The model's name for a value, or that of the node inside which it lies.
std::string name_of(const Graph& graph, ValueId value);

// How far two tensors may differ. By default they may not.
struct Tolerance {
  int64_t max_ulp = 0;
  // As in NumPy's allclose, for floats only.
  double relative = 0;
  double absolute = 0;

  bool is_exact() const { return max_ulp == 0 && relative == 0 && absolute == 0; }
};

// Nothing if they agree.
std::optional<std::string> describe_difference(const Tensor& expected, const Tensor& actual,
                                               const Tolerance& tolerance = {});

}  // namespace exactq
