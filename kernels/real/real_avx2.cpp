#include "kernels/real/table.hpp"
#include "kernels/simd/avx2.hpp"

namespace exactq::kernels::real {

constinit const Kernels kAvx2Kernels =
    make_kernels<Avx2, xsimd::batch<float, xsimd::fma3<xsimd::avx2>>,
                 xsimd::batch<double, xsimd::fma3<xsimd::avx2>>>();

}  // namespace exactq::kernels::real
