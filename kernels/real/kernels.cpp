#include "kernels/real/kernels.hpp"

namespace exactq::kernels::real {

const Kernels& kernels_for([[maybe_unused]] Isa isa) {
#ifdef __x86_64__
  if (isa == Isa::Avx2 || isa == Isa::AvxVnni) return kAvx2Kernels;
  if (isa == Isa::Avx512Vnni) return kAvx512VnniKernels;
#elif defined(__aarch64__)
  if (isa == Isa::Neon) return kNeonKernels;
#endif
  return kScalarKernels;
}

}  // namespace exactq::kernels::real
