#include "driver/threads.hpp"

#include <tbb/parallel_for.h>
#include <tbb/task_arena.h>

namespace exactq {

void with_threads(int threads, const std::function<void()>& work) {
  tbb::task_arena(threads > 0 ? threads : tbb::task_arena::automatic).execute(work);
}

void for_each_index(size_t count, const std::function<void(size_t)>& work) {
  constexpr size_t kFewestInParallel = 16;
  if (count >= kFewestInParallel) {
    tbb::parallel_for(size_t{0}, count, work);
  } else {
    for (size_t i = 0; i < count; ++i) work(i);
  }
}

}  // namespace exactq
