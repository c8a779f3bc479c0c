#include "kernels/isa.hpp"

#include <algorithm>

#if defined(__aarch64__) && defined(__linux__)
#include <sys/auxv.h>
#endif

namespace exactq {
namespace {

std::vector<Isa> detect_isas() {
  std::vector<Isa> isas{Isa::Scalar};
#ifdef __x86_64__
  if (!__builtin_cpu_supports("avx2") || !__builtin_cpu_supports("fma")) return isas;
  isas.push_back(Isa::Avx2);
  if (__builtin_cpu_supports("avxvnni")) isas.push_back(Isa::AvxVnni);
  if (__builtin_cpu_supports("avx512bw") && __builtin_cpu_supports("avx512dq") &&
      __builtin_cpu_supports("avx512vl") && __builtin_cpu_supports("avx512cd") &&
      __builtin_cpu_supports("avx512vnni")) {
    isas.push_back(Isa::Avx512Vnni);
  }
#elif defined(__aarch64__) && defined(__linux__)
  if ((getauxval(AT_HWCAP) & HWCAP_ASIMDDP) != 0) isas.push_back(Isa::Neon);
#endif
  return isas;
}

}  // namespace

std::string_view name_of(Isa isa) { return kIsaNames[static_cast<size_t>(isa)]; }

std::optional<Isa> isa_named(std::string_view name) {
  const auto* found = std::ranges::find(kIsaNames, name);
  if (found == kIsaNames.end()) return std::nullopt;
  return static_cast<Isa>(found - kIsaNames.begin());
}

const std::vector<Isa>& available_isas() {
  static const std::vector<Isa> isas = detect_isas();
  return isas;
}

}  // namespace exactq
