#pragma once

#include <atomic>
#include <cstdint>
#include <functional>

namespace exactq::engine {

// How many threads of the caller's arena are worth using for work that takes about so long.
int threads_for(double nanoseconds);

void share_among_threads(int64_t count, int threads,
                         const std::function<void(int64_t, int64_t)>& body);

// Calls `body(begin, end)` on ranges that together make up [0, count).
template <class Body>
void parallel_for(int64_t count, int threads, const Body& body) {
  if (threads == 1 || count <= 1) return body(0, count);
  share_among_threads(count, threads, std::cref(body));
}

// Calls body(begin, end) on ranges that cover [0, count), over the caller's arena if there is
// enough work. `cost` is one item's, in rough operations. Returns whether every call returned true.
template <class Body>
bool for_ranges(int64_t count, int64_t cost, const Body& body) {
  constexpr double kNanosecondsPerOperation = 0.15;
  const double operations = static_cast<double>(count) * static_cast<double>(cost);
  std::atomic<bool> succeeded = true;
  parallel_for(count, threads_for(operations * kNanosecondsPerOperation),
               [&](int64_t begin, int64_t end) {
                 if (begin < end && !body(begin, end)) succeeded = false;
               });
  return succeeded;
}

}  // namespace exactq::engine
