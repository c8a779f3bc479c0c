#include "kernels/integer/table.hpp"
#include "kernels/simd/avx512vnni.hpp"

namespace exactq::kernels {

constinit const Kernels kAvx512VnniKernels = kernels_on<Avx512Vnni>();

}  // namespace exactq::kernels
