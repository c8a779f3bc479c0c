#include "kernels/real/table.hpp"
#include "kernels/simd/scalar.hpp"

namespace exactq::kernels::real {

constinit const Kernels kScalarKernels = make_kernels<Scalar, float, double>();

}  // namespace exactq::kernels::real
