#include "kernels/real/table.hpp"

namespace exactq::kernels::real {

constinit const Kernels kAvx2Kernels =
    make_kernels<xsimd::batch<float, xsimd::fma3<xsimd::avx2>>,
                 xsimd::batch<double, xsimd::fma3<xsimd::avx2>>>();

}  // namespace exactq::kernels::real
