#include "engine/parallel.hpp"

#include <tbb/parallel_for.h>
#include <tbb/task_arena.h>

#include <algorithm>

#include "graph/fork.hpp"

namespace exactq::engine {

int threads_for(double nanoseconds) {
  constexpr double kWorthAThread = 5000;
  if (kAlwaysForks) return tbb::this_task_arena::max_concurrency();
  if (nanoseconds < 2 * kWorthAThread) return 1;
  return static_cast<int>(
      std::min<double>(tbb::this_task_arena::max_concurrency(), nanoseconds / kWorthAThread));
}

void share_among_threads(int64_t count, int threads,
                         const std::function<void(int64_t, int64_t)>& body) {
  // Equal parts, so that a thread tends to meet the rows that it wrote in the layer before.
  const int64_t parts = std::min<int64_t>(count, threads);
  const auto run = [&](int64_t part) { body(count * part / parts, count * (part + 1) / parts); };
  tbb::this_task_arena::isolate(
      [&] { tbb::parallel_for(int64_t{0}, parts, Fork(run).task(), tbb::static_partitioner()); });
}

}  // namespace exactq::engine
