#include "kernels/integer/table.hpp"
#include "kernels/simd/scalar.hpp"

namespace exactq::kernels {

constinit const Kernels kScalarKernels = kernels_on<Scalar>();

}  // namespace exactq::kernels
