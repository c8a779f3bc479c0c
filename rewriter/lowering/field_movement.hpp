#pragma once

#include "rewriter/lowering/field.hpp"

// How a field's axes follow its tensor, without visiting the tensor's elements.
namespace exactq::rewriter {

Field reshaped(const Field& field, const Shape& from, const Shape& to);

// Where `move` fills, the result holds some value of the field.
Field moved(const Field& field, const op::Move& move, const Shape& from, const Shape& to);

// 1 where `move` takes an element, and 0 where it fills.
Field taken_by(const op::Move& move, const Shape& to);

// The Move that takes position sources[i] to position i of `axis`.
op::Move move_along(const Shape& from, int axis, const std::vector<int64_t>& sources);

}  // namespace exactq::rewriter
