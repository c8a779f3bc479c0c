#pragma once

#include <string>

#include "graph/model.hpp"

namespace exactq {

// The type of an output that the file declares by its name alone.
inline constexpr DataType kUndeclaredType{};

Port fixed_port(std::string name, DataType type, const Shape& shape);

// Whether the shape has the port's rank and fixed sizes, as far as those are declared.
bool takes_shape(const Port& port, const Shape& shape);

// As in [batch, 3, ?, 224].
std::string declared_shape(const Port& port);

}  // namespace exactq
