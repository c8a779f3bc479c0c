#include "kernels/integer/table.hpp"
#include "kernels/simd/avxvnni.hpp"

namespace exactq::kernels {

constinit const Kernels kAvxVnniKernels = kernels_on<AvxVnni>();

}  // namespace exactq::kernels
