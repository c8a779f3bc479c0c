#include "driver/threads.hpp"

#include <tbb/parallel_for.h>
#include <tbb/task_arena.h>

#include "graph/interruption.hpp"

namespace exactq {

void with_threads(int threads, const std::function<void()>& work) {
  tbb::task_arena(threads > 0 ? threads : tbb::task_arena::automatic).execute(work);
}

void for_each_index(size_t count, const std::function<void(size_t)>& work) {
  constexpr size_t kFewestInParallel = 16;
  const auto step = [&](size_t index) {
    allow_interruption();
    work(index);
  };
  if (count >= kFewestInParallel) {
    tbb::parallel_for(size_t{0}, count, step);
  } else {
    for (size_t i = 0; i < count; ++i) step(i);
  }
}

}  // namespace exactq
