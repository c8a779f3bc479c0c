#pragma once

#include <cstdint>

namespace exactq::oracle {

// A value's elements by row-major index, however they come about. Not for use by two threads.
template <class Number>
class Source {
 public:
  virtual ~Source() = default;
  virtual Number at(int64_t index) = 0;
};

}  // namespace exactq::oracle
