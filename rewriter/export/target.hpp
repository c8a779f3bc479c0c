#pragma once

#include <cstdint>

namespace exactq::exporter {

enum class Target : uint8_t {
  Exact,    // Integer operators alone.
  QLinear,  // QLinearConv and QLinearMatMul where they fit, and integer operators for the rest.
};

}  // namespace exactq::exporter
