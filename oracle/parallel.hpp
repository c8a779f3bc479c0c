#pragma once

#include <cstdint>
#include <functional>

#include "graph/fork.hpp"

namespace exactq::oracle {

int thread_count();

using RangeTask = std::function<void(int thread, int64_t begin, int64_t end)>;
void for_ranges_in_parallel(int64_t count, int64_t grain, const RangeTask& task);

inline bool is_worth_sharing(int64_t count, int64_t grain) {
  return kAlwaysForks || count >= 2 * grain;
}

// Covers 0 to `count` with calls of task(thread, begin, end). Small work stays on this thread, as
// thread 0; otherwise thread < thread_count().
template <class Task>
void for_ranges(int64_t count, int64_t grain, Task task) {
  if (is_worth_sharing(count, grain)) return for_ranges_in_parallel(count, grain, task);
  task(0, 0, count);
}

}  // namespace exactq::oracle
