#pragma once

#include "fuzz/choices.hpp"
#include "fuzz/generators/extent.hpp"
#include "graph/tensor.hpp"

// The elements of generated tensors.
namespace exactq::fuzz {

// A value of the float type that is close to `value`.
double near_value(double value, DataType type);

// The same, but finite and not zero.
double near_scale(double value, DataType type);

// The values that codes of the type can have.
Extent extent_of(DataType code_type);

// Mostly uniform; sometimes crowded at the ends of the range, where sums overflow.
Tensor random_integers(Choices& choose, DataType type, const Shape& shape, Range range);

// Of an integer or a float8 type.
Tensor random_codes(Choices& choose, DataType type, const Shape& shape);

// Sometimes on a coarse grid, so that equal values and ties occur.
Tensor random_floats(Choices& choose, DataType type, const Shape& shape, Extent extent);

}  // namespace exactq::fuzz
