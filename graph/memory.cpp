#include "graph/memory.hpp"

#include <sys/mman.h>
#include <sys/resource.h>
#include <unistd.h>

#include <algorithm>

#include "graph/error.hpp"

namespace exactq {
namespace {

// Below this, neither huge pages nor a check are worth a system call.
constexpr int64_t kLarge = 4 << 20;

size_t page_size() { return sysconf(_SC_PAGESIZE); }

uint64_t memory_limit() {
  uint64_t limit = sysconf(_SC_PHYS_PAGES) * page_size();
  for (const auto resource : {RLIMIT_AS, RLIMIT_DATA}) {
    if (rlimit set{}; getrlimit(resource, &set) == 0)
      limit = std::min<uint64_t>(limit, set.rlim_cur);
  }
  return limit;
}

// All but small blocks start on a cache line, so that none of their vectors straddles two.
std::shared_ptr<std::byte[]> new_bytes(size_t count) {
  constexpr size_t kSmall = 1 << 14;
  constexpr size_t kCacheLine = 64;
  if (count < kSmall) return std::shared_ptr<std::byte[]>(new std::byte[count]);
  size_t space = count + kCacheLine;
  const std::shared_ptr<std::byte[]> whole(new std::byte[space]);
  void* start = whole.get();
  return {whole, static_cast<std::byte*>(std::align(kCacheLine, count, start, space))};
}

}  // namespace

std::shared_ptr<std::byte[]> allocate_bytes(size_t count) {
  std::shared_ptr<std::byte[]> block = new_bytes(count);
  if (count >= kLarge) {
    void* start = block.get();
    std::align(page_size(), 0, start, count);
    madvise(start, count, MADV_HUGEPAGE);
  }
  return block;
}

void check_memory_for(int64_t bytes) {
  if (bytes < kLarge) return;
  const uint64_t limit = memory_limit();
  if (static_cast<uint64_t>(bytes) < limit) return;
  throw BadInput("its tensors need at least {} MiB of memory, and the limit here is {} MiB",
                 bytes >> 20, limit >> 20);
}

}  // namespace exactq
