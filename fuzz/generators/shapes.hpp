#pragma once

#include "fuzz/generators/draft.hpp"
#include "graph/layouts.hpp"

namespace exactq::fuzz {

// A few, or about a multiple of a vector's width; at least 1, and else at most `most`.
int64_t choose_length(Draft& draft, int64_t most);

Shape choose_shape(Draft& draft, int64_t rank);

// A shape of `rank` axes with `count` elements.
Shape choose_factors(Choices& choose, int64_t count, int64_t rank);

// A shape that broadcasts to `shape`: itself, a scalar, one axis, or any mixture.
Shape choose_broadcast(Choices& choose, const Shape& shape);

// The numbers below `count`, in any order.
Integers choose_permutation(Choices& choose, int64_t count);

// How many times the shape fits the model's budget; at least 1.
int64_t room_for(const Draft& draft, const Shape& shape);

// The output channels of a product, given the shape of one channel and the terms of one sum.
int64_t choose_channels(Draft& draft, const Shape& one_channel, int64_t depth);

inline Shape with_size(Shape shape, int64_t axis, int64_t size) {
  shape[axis] = size;
  return shape;
}

}  // namespace exactq::fuzz
