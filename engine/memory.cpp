#include "engine/memory.hpp"

#include <algorithm>
#include <new>

#ifdef __linux__
#include <sys/mman.h>
#endif

#include "kernels/kernels.hpp"

namespace exactq::engine {

Memory allocate_memory(int64_t bytes) {
  constexpr size_t kCacheLine = 64;
  constexpr size_t kHugePage = size_t{2} << 20;
  const size_t size = bytes + kernels::kSlack;
  const size_t alignment = size >= kHugePage ? kHugePage : kCacheLine;
  size_t space = size + alignment;
  const Memory whole = std::make_shared_for_overwrite<std::byte[]>(space);
  void* start = whole.get();
  std::align(alignment, size, start, space);
#ifdef __linux__
  if (size >= kHugePage) madvise(start, size, MADV_HUGEPAGE);
#endif
  return {whole, static_cast<std::byte*>(start)};
}

Memory MemoryPool::take(int64_t bytes) {
  const auto is_free = [](const Block& block) { return block.memory.use_count() == 1; };
  const auto large_enough = std::ranges::lower_bound(blocks_, bytes, {}, &Block::bytes);
  const auto fit = std::find_if(large_enough, blocks_.end(), is_free);
  if (fit != blocks_.end()) return fit->memory;

  // A free block that is too small makes way, so there are no more blocks than live tensors.
  const auto outgrown = std::find_if(blocks_.rbegin(), blocks_.rend(), is_free);
  if (outgrown != blocks_.rend()) blocks_.erase(std::next(outgrown).base());
  return blocks_
      .insert(std::ranges::lower_bound(blocks_, bytes, {}, &Block::bytes),
              {allocate_memory(bytes), bytes})
      ->memory;
}

}  // namespace exactq::engine
