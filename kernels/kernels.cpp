#include "kernels/kernels.hpp"

#include <algorithm>
#include <stdexcept>

#include "kernels/isa.hpp"

namespace exactq::kernels {

const Kernels& kernels_for(Isa isa) {
  if (std::ranges::count(available_isas(), isa) == 0) {
    throw std::invalid_argument("this CPU cannot run the chosen kernels");
  }
#ifdef __x86_64__
  if (isa == Isa::Avx512Vnni) return kAvx512VnniKernels;
  if (isa == Isa::AvxVnni) return kAvxVnniKernels;
  if (isa == Isa::Avx2) return kAvx2Kernels;
#elif defined(__aarch64__)
  if (isa == Isa::Neon) return kNeonKernels;
#endif
  return kScalarKernels;
}

}  // namespace exactq::kernels
