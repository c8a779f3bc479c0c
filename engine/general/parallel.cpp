#include "engine/general/parallel.hpp"

#include <oneapi/tbb/parallel_for.h>
#include <oneapi/tbb/task_arena.h>

#include <algorithm>
#include <atomic>

namespace exactq::engine::general {

bool for_ranges(int64_t count, int64_t cost, const std::function<bool(int64_t, int64_t)>& body) {
  constexpr int64_t kWorthATask = 1 << 16;
  constexpr int64_t kTasksPerThread = 4;
  const int64_t worthwhile = count / std::max<int64_t>(1, kWorthATask / std::max<int64_t>(1, cost));
  const int threads = worthwhile < 2 ? 1 : tbb::this_task_arena::max_concurrency();
  if (threads == 1) return count == 0 || body(0, count);

  const int64_t tasks = std::min(worthwhile, threads * kTasksPerThread);
  std::atomic<bool> succeeded = true;
  tbb::parallel_for(int64_t{0}, tasks, [&](int64_t task) {
    if (succeeded && !body(count * task / tasks, count * (task + 1) / tasks)) succeeded = false;
  });
  return succeeded;
}

}  // namespace exactq::engine::general
