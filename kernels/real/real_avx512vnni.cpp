#include "kernels/real/table.hpp"
#include "kernels/simd/avx512vnni.hpp"

namespace exactq::kernels::real {

constinit const Kernels kAvx512VnniKernels = make_kernels<Avx512Vnni>();

}  // namespace exactq::kernels::real
