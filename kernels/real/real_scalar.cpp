#include "kernels/real/table.hpp"

namespace exactq::kernels::real {

constinit const Kernels kScalarKernels = make_kernels<float, double>();

}  // namespace exactq::kernels::real
