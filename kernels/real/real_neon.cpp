#include "kernels/simd/neon_ieee.hpp"
// The specializations above must come first.
#include "kernels/real/table.hpp"
#include "kernels/simd/neon.hpp"

namespace exactq::kernels::real {

constinit const Kernels kNeonKernels = make_kernels<Neon>();

}  // namespace exactq::kernels::real
