#pragma once

#include "fuzz/generators/quantization.hpp"

namespace exactq::fuzz {

// A product that awaits its bias.
struct Product {
  const Flow& x;
  const Flow& weights;
  int64_t channel_axis;  // Of the weights.
  Extent extent;
};

// Floats of the shape [channels], in any of the forms that exporters write.
Flow new_bias(Draft& draft, const Product& product, int64_t channels);

// Int32 codes on the product's own scale, as the integer operators take them.
std::string new_integer_bias(Draft& draft, const Product& product, int64_t channels);

}  // namespace exactq::fuzz
