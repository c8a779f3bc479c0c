#include "driver/threads.hpp"

#include <tbb/global_control.h>
#include <tbb/parallel_for.h>
#include <tbb/task_arena.h>

#include <algorithm>

#include "graph/fork.hpp"
#include "graph/interruption.hpp"

namespace exactq {

int arena_size(int threads) {
  // oneTBB prints a warning when it is asked for more than it may start.
  const auto most = static_cast<int>(
      tbb::global_control::active_value(tbb::global_control::max_allowed_parallelism));
  return threads > 0 ? std::min(threads, most) : tbb::task_arena::automatic;
}

void with_threads(int threads, const std::function<void()>& work) {
  tbb::task_arena(arena_size(threads)).execute(work);
}

void for_each_index(size_t count, const std::function<void(size_t)>& work) {
  constexpr size_t kFewestInParallel = kAlwaysForks ? 2 : 16;
  const auto step = [&](size_t index) {
    allow_interruption();
    work(index);
  };
  if (count >= kFewestInParallel) {
    // Isolated, a waiting thread takes up none of the caller's tasks, which might want its locks.
    tbb::this_task_arena::isolate([&] { tbb::parallel_for(size_t{0}, count, Fork(step).task()); });
  } else {
    for (size_t i = 0; i < count; ++i) step(i);
  }
}

}  // namespace exactq
