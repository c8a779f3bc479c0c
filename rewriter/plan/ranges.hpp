#pragma once

#include <algorithm>

#include "graph/data_type.hpp"

namespace exactq::plan {

inline Range hull(Range a, Range b) { return {std::min(a.low, b.low), std::max(a.high, b.high)}; }

inline DataType narrowest_type(Range range) {
  using enum DataType;
  for (const DataType type : {UInt8, Int8, UInt16, Int16, Int32}) {
    if (range_of(type).contains(range)) return type;
  }
  return Int64;
}

}  // namespace exactq::plan
