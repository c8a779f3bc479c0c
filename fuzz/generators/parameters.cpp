#include "fuzz/generators/parameters.hpp"

#include "fuzz/generators/quantization.hpp"
#include "fuzz/generators/values.hpp"

namespace exactq::fuzz {
namespace {

bool computes(Draft& draft) { return draft.habits.computed_parameters && draft.choose.one_in(4); }

// Far enough from both ends of every float type that no expression below reaches zero or infinity.
bool is_moderate(double value) { return std::fabs(value) > 1e-4 && std::fabs(value) < 100; }

}  // namespace

std::string add_scale(Draft& draft, const Tensor& scale) {
  const DataType type = scale.type();
  if (!computes(draft) || type != draft.habits.float_type ||
      !std::ranges::all_of(scale.reals(), is_moderate)) {
    return draft.parameter("scale", scale);
  }
  const bool divides = draft.choose.one_in(2);
  const double other = divides ? 127 : draft.choose.pick({0.5, 0.3});
  Tensor first(type, scale.shape());
  for (int64_t i = 0; i < scale.size(); ++i)
    first.set_real(i, near_scale(scale.real_at(i) * (divides ? other : 1 / other), type));
  return draft.node(divides ? "Div" : "Mul", {draft.parameter("range", first), draft.real(other)});
}

std::string add_zero_point(Draft& draft, const Tensor& zero_point, const std::string& scale) {
  const DataType type = zero_point.type();
  if (!computes(draft) || !is_byte(type)) return draft.parameter("zero_point", zero_point);
  const Integers values = zero_point.integers();
  if (std::ranges::count(values, values[0]) == std::ssize(values)) {
    return draft.node("ConstantOfShape", {draft.node("Shape", {scale})},
                      {{"value", Tensor::of_integers(type, {1}, {values[0]})}});
  }
  const Tensor wide = Tensor::of_integers(DataType::Int32, zero_point.shape(), values);
  return draft.cast(draft.parameter("zero_point", wide), type);
}

}  // namespace exactq::fuzz
