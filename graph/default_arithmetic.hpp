#pragma once

#include <cfenv>
#include <optional>

namespace exactq {

// While it lives, this thread rounds to nearest and keeps subnormal numbers, as every error bound
// assumes. A caller may have set otherwise: linking with -ffast-math is enough.
class DefaultArithmetic {
 public:
  DefaultArithmetic();
  ~DefaultArithmetic();
  DefaultArithmetic(const DefaultArithmetic&) = delete;
  DefaultArithmetic& operator=(const DefaultArithmetic&) = delete;

 private:
  std::optional<std::fenv_t> callers_;  // Only if it differs.
};

}  // namespace exactq
