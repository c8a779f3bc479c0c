#include "fuzz/generators/families.hpp"
#include "fuzz/generators/window.hpp"

namespace exactq::fuzz {
namespace {

struct Convolution {
  Window window;
  Shape weights;
  double depth;  // The terms of one sum.

  int64_t channels() const { return window.output[1]; }
  // Weights in this extent give sums about as large as the inputs.
  Extent weight_extent() const { return Extent::around(0, 1.2 / std::sqrt(depth)); }
};

int64_t choose_groups(Choices& choose, int64_t channels) {
  if (!choose.one_in(3)) return 1;
  int64_t groups = choose.one_in(3) ? choose.between(1, channels) : channels;
  while (channels % groups != 0) ++groups;
  return groups;
}

Convolution choose_convolution(Draft& draft, const Shape& input, bool transposed) {
  Choices& choose = draft.choose;
  Window window =
      transposed ? choose_transposed_window(draft, input) : choose_window(choose, input);
  const int64_t groups = choose_groups(choose, input[1]);
  const int64_t inputs = input[1] / groups;
  const int64_t depth = inputs * element_count(window.kernel);
  const bool is_depthwise = groups > 1 && inputs == 1 && !choose.one_in(4);
  const int64_t outputs =
      is_depthwise ? 1 : choose_channels(draft, with_size(window.output, 1, groups), depth);
  window.output[1] = outputs * groups;
  if (groups > 1) window.attributes["group"] = groups;
  if (choose.one_in(2)) window.attributes["kernel_shape"] = window.kernel;
  Shape weights = transposed ? Shape{input[1], outputs} : Shape{outputs * groups, inputs};
  weights.insert(weights.end(), window.kernel.begin(), window.kernel.end());
  return {std::move(window), std::move(weights), static_cast<double>(depth)};
}

Flow add_float_conv(Draft& draft, bool transposed) {
  const Flow x = take(draft, kSpatial);
  const Convolution conv = choose_convolution(draft, x.shape, transposed);
  const int64_t axis = transposed ? 1 : 0;
  const Flow weights = new_weights(draft, conv.weights, conv.weight_extent(), axis);
  const Product product{x, weights, axis, sum_of_products(x.extent, weights.extent, conv.depth)};
  Names inputs{x.name, weights.name};
  if (!draft.choose.one_in(4)) inputs.push_back(new_bias(draft, product, conv.channels()).name);
  return {
      draft.node(transposed ? "ConvTranspose" : "Conv", std::move(inputs), conv.window.attributes),
      conv.window.output, product.extent, x.quantization};
}

}  // namespace

Flow add_conv(Draft& draft) { return add_float_conv(draft, false); }
Flow add_conv_transpose(Draft& draft) { return add_float_conv(draft, true); }

Flow add_integer_conv(Draft& draft) {
  Choices& choose = draft.choose;
  const Flow x = take_bytes(draft, kSpatial);
  const bool is_channels_last = choose.one_in(6);
  Convolution conv =
      choose_convolution(draft, is_channels_last ? channels_first(x.shape) : x.shape, false);
  const Flow weights =
      new_codes(draft, conv.weights, conv.weight_extent(), strict_bytes(choose, 0));
  const Product product{x, weights, 0, sum_of_products(x.extent, weights.extent, conv.depth)};
  if (!is_channels_last && choose.one_in(3)) {
    const std::string sums = draft.node("ConvInteger",
                                        {x.name, weights.name, x.quantization->zero_point_name,
                                         weights.quantization->zero_point_name},
                                        conv.window.attributes);
    return from_int32(draft, {sums, conv.window.output, product.extent},
                      step_of(x) * step_of(weights));
  }
  Flow y = planned_codes(draft, conv.window.output, product.extent, *strict_bytes(choose).type);
  Names inputs = with_parameters({x, weights, y});
  if (!choose.one_in(4)) inputs.push_back(new_integer_bias(draft, product, conv.channels()));
  if (is_channels_last) {
    y.shape = channels_last(y.shape);
    conv.window.attributes["channels_last"] = int64_t{1};
  }
  y.name = draft.node(is_channels_last ? "com.microsoft.QLinearConv" : "QLinearConv",
                      std::move(inputs), conv.window.attributes);
  return y;
}

}  // namespace exactq::fuzz
