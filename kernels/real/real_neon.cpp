#include "kernels/simd/neon_ieee.hpp"
// The specializations above must come first.
#include "kernels/real/table.hpp"
#include "kernels/simd/neon.hpp"

namespace exactq::kernels::real {

constinit const Kernels kNeonKernels =
    make_kernels<Neon, xsimd::batch<float, xsimd::neon64>, xsimd::batch<double, xsimd::neon64>>();

}  // namespace exactq::kernels::real
