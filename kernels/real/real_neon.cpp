#include "kernels/simd/neon_ieee.hpp"
// The specializations above must come first.
#include "kernels/real/table.hpp"

namespace exactq::kernels::real {

constinit const Kernels kNeonKernels =
    make_kernels<xsimd::batch<float, xsimd::neon64>, xsimd::batch<double, xsimd::neon64>>();

}  // namespace exactq::kernels::real
