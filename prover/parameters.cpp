#include "prover/parameters.hpp"

#include <algorithm>
#include <cmath>

#include "prover/movement.hpp"

namespace exactq::prover {
namespace {

// The Move that gives each element of the data the parameter of its block.
op::Move block_move(const Shape& parameter, const Shape& data, op::Granularity granularity) {
  return selection(parameter, granularity.axis, data[granularity.axis],
                   [&](int64_t position) { return position / granularity.block_size; });
}

template <class T>
Array<T> aligned(std::vector<T> values, const Shape& parameter, const Shape& data,
                 op::Granularity granularity) {
  if (std::ranges::adjacent_find(values, std::not_equal_to<>()) == values.end()) {
    return Array<T>(values.front());
  }
  if (granularity.block_size == 0) {
    Shape shape(data.size(), 1);
    shape[granularity.axis] = data[granularity.axis];
    return {std::move(shape), std::move(values)};
  }
  const op::Move move = block_move(parameter, data, granularity);
  Array<T> result(data, std::vector<T>(element_count(data)));
  for (int64_t i = 0; i < std::ssize(result.values); ++i)
    result.values[i] = values[source_of(move, i)];
  return result;
}

}  // namespace

QuantizationParameters parameters_of(const Derivation& derivation, const Node& node,
                                     op::Granularity granularity) {
  const Tensor& scale = derivation.required(node.inputs[1]);
  const Tensor& zero_point = derivation.required(node.inputs[2]);
  require(is_integer(zero_point.type()), "the codes are not integers");
  std::vector<double> scales = scale.reals();
  require(std::ranges::all_of(scales, [](double x) { return x != 0 && std::isfinite(x); }),
          "a scale is zero or not finite");
  const Shape& data = derivation.shape(node.output);
  return {aligned(std::move(scales), scale.shape(), data, granularity),
          aligned(zero_point.integers(), scale.shape(), data, granularity)};
}

Slot centered(Derivation& derivation, const Node& node, Array<int64_t> zero_point) {
  std::ranges::transform(zero_point.values, zero_point.values.begin(), std::negate<>());
  return derivation.shift(derivation.read(node.inputs[0]), std::move(zero_point));
}

}  // namespace exactq::prover
