#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <vector>

namespace exactq::engine {

using Memory = std::shared_ptr<std::byte[]>;

// Aligned to a cache line, with the kernels' slack after it.
Memory allocate_memory(int64_t bytes);

// Hands out memory that is used again once nothing else holds it.
class MemoryPool {
 public:
  Memory take(int64_t bytes);

 private:
  struct Block {
    Memory memory;
    int64_t bytes;
  };
  std::vector<Block> blocks_;  // The smallest first.
};

}  // namespace exactq::engine
