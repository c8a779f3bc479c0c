#pragma once

#include <cstddef>
#include <functional>
#include <string_view>

namespace exactq {

// Told that `done` of `total` items of an activity are finished. May be called from any thread.
using Progress = std::function<void(std::string_view activity, size_t done, size_t total)>;

inline void no_progress(std::string_view, size_t, size_t) {}

}  // namespace exactq
