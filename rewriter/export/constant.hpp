#pragma once

#include "graph/array.hpp"
#include "graph/tensor.hpp"

namespace exactq::exporter {

// Known integers: each is an element plus `shift`. So large weights stay bytes on their way from
// one file to the other.
struct Constant {
  Tensor elements;
  int64_t shift = 0;

  bool is_scalar() const { return elements.size() == 1; }
  int64_t operator[](int64_t index) const { return elements.integer_at(index) + shift; }

  Range range() const;
  Array<int64_t> array() const;
  // The integers less `amount`, which must fit the type.
  Tensor tensor(DataType type, int64_t amount) const;
  // Of a matrix.
  Constant transposed() const;
};

}  // namespace exactq::exporter
