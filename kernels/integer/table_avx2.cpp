#include "kernels/integer/table.hpp"
#include "kernels/simd/avx2.hpp"

namespace exactq::kernels {

constinit const Kernels kAvx2Kernels = kernels_on<Avx2>();

}  // namespace exactq::kernels
