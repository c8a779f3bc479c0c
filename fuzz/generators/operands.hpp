#pragma once

#include "fuzz/generators/quantization.hpp"

// How an operator comes by its inputs.
namespace exactq::fuzz {

inline constexpr Range kAnyRank{0, 5};
inline constexpr Range kWithAxes{1, 5};
inline constexpr Range kSpatial{3, 5};

// The model's latest tensor, reshaped if its rank is not among `ranks`; at first, a new input.
// As floats:
Flow take(Draft& draft, Range ranks = kAnyRank);
// As floats, or sometimes as codes, for an operator that can stand between a Q and its DQ:
Flow take_movable(Draft& draft, Range ranks = kWithAxes);
// As 8-bit codes with one scale and a stated zero point:
Flow take_bytes(Draft& draft, Range ranks = kAnyRank);

// A graph input: codes, or floats of which many lie on or beside the ties of their Q.
Flow new_input(Draft& draft, const Shape& shape, Extent extent, const Wish& wish = {});

// Constant codes, unless the habits make them an input.
Flow new_codes(Draft& draft, const Shape& shape, Extent extent, const Wish& wish);

// Floats from constant codes, from floats through Q and DQ, or now and then plain.
Flow new_weights(Draft& draft, const Shape& shape, Extent extent, int64_t channel_axis);

Flow new_floats(Draft& draft, const Shape& shape, Extent extent);

// Floats of that shape to combine with the latest tensor: an earlier one, an input or a constant.
Flow partner(Draft& draft, const Shape& shape, Extent extent);

// An extent of about the same size.
Extent similar_to(Choices& choose, Extent extent);

}  // namespace exactq::fuzz
