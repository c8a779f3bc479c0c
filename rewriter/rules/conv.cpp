#include "rewriter/lowering/factoring.hpp"
#include "rewriter/lowering/products.hpp"
#include "rewriter/rules/movement.hpp"
#include "rewriter/rules/rules.hpp"

namespace exactq::rewriter {
namespace {

// Gives output channel c the scale that the field has at position source(c) of `axis`.
Field by_output_channel(Field scale, const Site& site, int axis, auto source) {
  const Shape& output = site.shape();
  Shape shape = with_rank(scale.shape, output.size());
  const auto [batches, channels, inner] = split_at(shape, axis);
  if (channels == 1) return scale;
  shape[0] = batches;
  shape[1] = output[1];
  if (batches == 1) shape.erase(shape.begin());
  if (channels == output[1]) {
    scale.shape = std::move(shape);
    return scale;
  }
  std::vector<Rational> values;
  for (int64_t batch = 0; batch < batches; ++batch) {
    for (int64_t c = 0; c < output[1]; ++c)
      values.push_back(scale.values[batch * channels + source(c)]);
  }
  return Array(std::move(shape), std::move(values));
}

Factor activations(const op::Conv& conv, const Site& site) {
  const Shape& shape = site.input_shape(0);
  // A depthwise convolution sums over no channels, so each may keep its own scale.
  const bool is_depthwise = conv.groups == shape[1];
  const int64_t outputs_per_group = site.shape()[1] / conv.groups;
  return {*site.form(0), shape, axis_range(is_depthwise ? 2 : 1, shape.size()),
          [&site, outputs_per_group](const Field& scale) {
            return by_output_channel(scale, site, 1,
                                     [&](int64_t c) { return c / outputs_per_group; });
          }};
}

Factor weights(const op::Conv& conv, const Site& site) {
  const Shape& shape = site.input_shape(1);
  const int output_axis = conv.transposed ? 1 : 0;
  std::vector<int> summed = axis_range(0, shape.size());
  summed.erase(summed.begin() + output_axis);
  return {*site.form(1), shape, summed,
          [&site, output_axis, count = shape[output_axis]](const Field& scale) {
            return by_output_channel(scale, site, output_axis,
                                     [&](int64_t c) { return c % count; });
          }};
}

// The bias along the output's channel axis. Its own scale is kept, whatever that is.
MaybeForm bias(const Site& site) {
  if (site.input_count() < 3) return Form();
  if (!site.form(2)) return std::nullopt;
  Shape to(site.shape().size() - 1, 1);
  to[0] = site.shape()[1];
  return reshape_form(site, *site.folded_form(2), site.input_shape(2), to);
}

}  // namespace

MaybeForm rule(const op::Conv& conv, const Site& site) {
  if (!site.form(0) || !site.form(1)) return std::nullopt;
  const MaybeForm offset = bias(site);
  if (!offset) return std::nullopt;
  const int64_t depth = element_count(site.input_shape(1)) / site.shape()[1];
  return contract(site, conv, activations(conv, site), weights(conv, site), depth) + *offset;
}

}  // namespace exactq::rewriter
