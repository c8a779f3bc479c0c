#pragma once

#include <cstddef>
#include <functional>

namespace exactq {

// Runs `work` with at most `threads` threads; 0 means one for each core. No result depends on it.
// Where the system does not grant that many, the work stays on this thread.
void with_threads(int threads, const std::function<void()>& work);
// The same limit, for a oneTBB arena that the caller keeps.
int arena_size(int threads);

// Calls `work` with each index below `count`, in parallel where that is worth it.
void for_each_index(size_t count, const std::function<void(size_t)>& work);

}  // namespace exactq
