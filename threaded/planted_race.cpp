// planted_race driver|engine|oracle
// Races in that part's parallel loop, to show that ThreadSanitizer can still see a race there.

#include <tbb/global_control.h>

#include <atomic>
#include <string_view>
#include <thread>
#include <utility>

#include "driver/threads.hpp"
#include "engine/parallel.hpp"
#include "oracle/parallel.hpp"

namespace exactq {
namespace {

constexpr int kThreads = 2;
constexpr int kItems = 64;

volatile int64_t planted_total = 0;

// Waits until both threads are in a task. Relaxed atomics order nothing.
void race() {
  static std::atomic<int> arrived = 0;
  thread_local bool has_arrived = false;
  if (!std::exchange(has_arrived, true)) arrived.fetch_add(1, std::memory_order_relaxed);
  while (arrived.load(std::memory_order_relaxed) < kThreads) std::this_thread::yield();
  planted_total = planted_total + 1;
}

void race_in(std::string_view part) {
  if (part == "driver") for_each_index(kItems, [](size_t) { race(); });
  if (part == "engine") engine::parallel_for(kItems, kThreads, [](int64_t, int64_t) { race(); });
  if (part == "oracle") oracle::for_ranges(kItems, 1, [](int, int64_t, int64_t) { race(); });
}

}  // namespace
}  // namespace exactq

int main(int count, char** arguments) {
  const tbb::global_control threads(tbb::global_control::max_allowed_parallelism, exactq::kThreads);
  exactq::with_threads(exactq::kThreads, [&] { exactq::race_in(arguments[count - 1]); });
}
