#pragma once

#include <algorithm>
#include <ranges>
#include <string>
#include <type_traits>

#include "graph/exceptions.hpp"
#include "graph/tensor.hpp"

namespace exactq {

// A std::vector, std::array or std::span of numbers.
template <class Range>
concept Elements =
    std::ranges::sized_range<Range> && std::is_arithmetic_v<std::ranges::range_value_t<Range>>;

// Copies row-major elements, which must be of the C++ type in which a Tensor holds `type`. Throws
// BadInput if they are not, or do not fill the shape.
template <Elements Range>
Tensor tensor_of(DataType type, const Shape& shape, const Range& elements) {
  using Element = std::ranges::range_value_t<Range>;
  const std::string wanted = std::string(name_of(type)) + to_string(shape);
  if (!with_storage_type(type,
                         []<class Stored>(Stored) { return std::is_same_v<Stored, Element>; }))
    throw BadInput("the elements are not of the C++ type that holds " + wanted);
  if (std::ranges::ssize(elements) != element_count(shape))
    throw BadInput(std::to_string(std::ranges::size(elements)) + " elements do not make " + wanted);
  Tensor tensor(type, shape);
  std::ranges::copy(elements, tensor.elements<Element>().begin());
  return tensor;
}

}  // namespace exactq
