#pragma once

#include <cstdint>
#include <functional>

namespace exactq::engine::general {

// Calls body(begin, end) on ranges that cover [0, count), over the caller's arena if there is
// enough work. `cost` is one item's, in rough operations. Returns whether every call returned true.
bool for_ranges(int64_t count, int64_t cost, const std::function<bool(int64_t, int64_t)>& body);

}  // namespace exactq::engine::general
