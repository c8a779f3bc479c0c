#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>

namespace exactq {

// Not initialized. A large block is on huge pages, which are several times faster to fill.
std::shared_ptr<std::byte[]> allocate_bytes(size_t count);

// Throws BadInput if tensors of this many bytes are more than the machine has, or than the process
// may take.
void check_memory_for(int64_t bytes);

}  // namespace exactq
