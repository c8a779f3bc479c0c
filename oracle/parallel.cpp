#include "oracle/parallel.hpp"

#include <tbb/blocked_range.h>
#include <tbb/parallel_for.h>
#include <tbb/task_arena.h>

#include <algorithm>

#include "graph/interruption.hpp"

namespace exactq::oracle {

int thread_count() { return tbb::this_task_arena::max_concurrency(); }

void for_ranges_in_parallel(int64_t count, int64_t grain, const RangeTask& task) {
  constexpr int64_t kPieces = 64;
  if (kAlwaysForks) grain = 1;
  const int64_t piece = std::max(grain, count / kPieces);
  const auto in_pieces = [&](int thread, int64_t begin, int64_t end) {
    for (; begin < end; begin += piece) {
      allow_interruption();
      task(thread, begin, std::min(begin + piece, end));
    }
  };
  if (thread_count() == 1) return in_pieces(0, 0, count);
  const auto run = [&](const tbb::blocked_range<int64_t>& range) {
    in_pieces(tbb::this_task_arena::current_thread_index(), range.begin(), range.end());
  };
  // In isolation a waiting thread takes up none of the caller's tasks, which might want its locks.
  tbb::this_task_arena::isolate(
      [&] { tbb::parallel_for(tbb::blocked_range<int64_t>(0, count, grain), Fork(run).task()); });
}

}  // namespace exactq::oracle
