#include "graph/default_arithmetic.hpp"

#include <limits>

namespace exactq {
namespace {

// Trying is much quicker than saving the environment, and sees a mode set in the vector unit alone.
bool is_default() {
  const volatile float tiny = std::numeric_limits<float>::denorm_min();
  const volatile float small = 0x1p-30F;
  return tiny + tiny > 0 && 1 + small == 1 && 1 - small == 1;
}

}  // namespace

DefaultArithmetic::DefaultArithmetic() {
  if (is_default()) return;
  std::fegetenv(&callers_.emplace());
  std::fesetenv(FE_DFL_ENV);
}

DefaultArithmetic::~DefaultArithmetic() {
  if (callers_) std::fesetenv(&*callers_);
}

}  // namespace exactq
