#include "kernels/integer/table.hpp"
#include "kernels/simd/neon.hpp"

namespace exactq::kernels {

constinit const Kernels kNeonKernels = kernels_on<Neon>();

}  // namespace exactq::kernels
