#include "driver/threads.hpp"

#include <tbb/global_control.h>
#include <tbb/parallel_for.h>
#include <tbb/task_arena.h>

#include <algorithm>
#include <atomic>
#include <mutex>
#include <thread>
#include <vector>

#include "graph/fork.hpp"
#include "graph/interruption.hpp"

namespace exactq {
namespace {

// oneTBB ends the process if one of its threads does not start, so that is tried out first.
bool can_start_threads(int count) {
  std::mutex gate;
  std::vector<std::jthread> threads;
  const std::lock_guard until_all_have_started(gate);
  try {
    while (std::ssize(threads) < count)
      threads.emplace_back([&] { std::lock_guard passing(gate); });
    return true;
  } catch (const std::system_error&) {
    return false;
  }
}

}  // namespace

int arena_size(int threads) {
  if (threads == 1) return 1;
  // oneTBB prints a warning when it is asked for more than it may start.
  const auto most = static_cast<int>(
      tbb::global_control::active_value(tbb::global_control::max_allowed_parallelism));
  const int wanted = threads > 0 ? std::min(threads, most) : most;
  static std::atomic<int> most_started = 1;
  if (wanted > most_started) {
    if (!can_start_threads(wanted)) return 1;
    most_started = wanted;
  }
  return threads > 0 ? wanted : tbb::task_arena::automatic;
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
