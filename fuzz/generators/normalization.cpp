#include "fuzz/generators/families.hpp"

namespace exactq::fuzz {
namespace {

constexpr Extent kNormalized{-3, 3};

std::string coefficients(Draft& draft, const Shape& shape, Extent extent) {
  return draft.choose.one_in(3) ? new_weights(draft, shape, extent, kWholeTensor).name
                                : new_floats(draft, shape, extent).name;
}

Names with_gain_and_bias(Draft& draft, const Flow& x, const Shape& shape) {
  return {x.name, coefficients(draft, shape, {-1.2, 1.5}), coefficients(draft, shape, {-0.5, 0.5})};
}

Attributes choose_epsilon(Choices& choose) {
  if (!choose.one_in(3)) return {};
  return {{"epsilon", choose.pick({1e-3F, 1e-12F, 0.25F})}};
}

}  // namespace

Flow add_batch_normalization(Draft& draft) {
  const Flow x = take(draft, {2, 5});
  const Shape channels{x.shape[1]};
  const double variance = std::max(x.extent.mean_square(), 1e-4);
  Names inputs = with_gain_and_bias(draft, x, channels);
  inputs.push_back(coefficients(draft, channels, scaled(x.extent, 0.3)));
  // With a square variance and no epsilon, the result is rational and can meet ties.
  const bool is_rational = draft.choose.one_in(6);
  const double square = std::ldexp(1, std::ilogb(variance) / 2 * 2);
  inputs.push_back(new_floats(draft, channels,
                              is_rational ? Extent{square, square} : Extent{variance, 3 * variance})
                       .name);
  Attributes attributes =
      is_rational ? Attributes{{"epsilon", 0.0F}} : choose_epsilon(draft.choose);
  const bool trains = !is_rational && draft.has_opset(14) && draft.choose.one_in(12);
  if (trains) attributes["training_mode"] = int64_t{1};
  const Names outputs = draft.builder.node_with_outputs(trains ? 3 : 1, "BatchNormalization",
                                                        std::move(inputs), std::move(attributes));
  if (trains) draft.output({outputs[draft.choose.between(1, 2)], channels});
  return x.mapped(outputs[0], kNormalized);
}

Flow add_instance_normalization(Draft& draft) {
  const Flow x = take(draft, kSpatial);
  Names inputs = with_gain_and_bias(draft, x, {x.shape[1]});
  return x.mapped(
      draft.node("InstanceNormalization", std::move(inputs), choose_epsilon(draft.choose)),
      kNormalized);
}

Flow add_layer_normalization(Draft& draft) {
  Choices& choose = draft.choose;
  const Flow x = take(draft, kWithAxes);
  const int64_t axis = choose.one_in(3) ? choose.below(x.rank()) : x.rank() - 1;
  Names inputs = with_gain_and_bias(draft, x, {x.shape.begin() + axis, x.shape.end()});
  Attributes attributes = choose_epsilon(choose);
  attributes["axis"] = draft.spelling_of(axis, x.rank());
  const bool with_statistics = choose.one_in(12);
  const Names outputs = draft.builder.node_with_outputs(
      with_statistics ? 3 : 1, "LayerNormalization", std::move(inputs), std::move(attributes));
  if (with_statistics) {
    Shape shape = x.shape;
    std::fill(shape.begin() + axis, shape.end(), 1);
    draft.builder.output(outputs[choose.between(1, 2)], DataType::Float32, shape);
  }
  return x.mapped(outputs[0], kNormalized);
}

}  // namespace exactq::fuzz
