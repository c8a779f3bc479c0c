#pragma once

#include <atomic>
#include <cstdint>

#include "engine/parallel.hpp"

namespace exactq::engine::general {

// Calls body(begin, end) on ranges that cover [0, count), over the caller's arena if there is
// enough work. `cost` is one item's, in rough operations. Returns whether every call returned true.
template <class Body>
bool for_ranges(int64_t count, int64_t cost, const Body& body) {
  constexpr double kNanosecondsPerOperation = 0.15;
  const double operations = static_cast<double>(count) * static_cast<double>(cost);
  std::atomic<bool> succeeded = true;
  parallel_for(count, threads_for(operations * kNanosecondsPerOperation),
               [&](int64_t begin, int64_t end) {
                 if (begin < end && !body(begin, end)) succeeded = false;
               });
  return succeeded;
}

}  // namespace exactq::engine::general
