#include "kernels/real/table.hpp"
#include "kernels/simd/avx2.hpp"

namespace exactq::kernels::real {

constinit const Kernels kAvx2Kernels = make_kernels<Avx2>();

}  // namespace exactq::kernels::real
