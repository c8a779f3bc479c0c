#pragma once

#include <cstdint>

namespace exactq::kernels {

// 16 bits of a 32-bit lane.
enum class Half : uint8_t { Low, High };

}  // namespace exactq::kernels
