#pragma once

#include "driver/size_names.hpp"

namespace exactq {

// What the user's inputs and --shape say of a model's sizes.
struct GivenSizes {
  std::vector<std::optional<Shape>> shapes;  // By input.
  Sizes sizes;                               // With those that follow from the shapes.
};

// `values` is by input, and empty for one that is not given. Each of `assignments` is
// INPUT=1,3,224,224 or SYMBOL=224. Throws BadInput for an unknown name, and for a conflict.
GivenSizes given_sizes(const Model& model, const std::vector<Tensor>& values,
                       const std::vector<std::string>& assignments);

}  // namespace exactq
