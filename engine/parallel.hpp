#pragma once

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

}  // namespace exactq::engine
