#pragma once

#include <array>
#include <cstdint>
#include <optional>
#include <string_view>
#include <vector>

namespace exactq {

enum class Isa : uint8_t { Scalar, Avx2, AvxVnni, Avx512Vnni, Neon };

inline constexpr std::array<std::string_view, 5> kIsaNames{"scalar", "avx2", "avxvnni",
                                                           "avx512vnni", "neon"};

std::string_view name_of(Isa isa);
std::optional<Isa> isa_named(std::string_view name);

// Those that this build has kernels for and this CPU can run, the best last.
const std::vector<Isa>& available_isas();
inline Isa best_isa() { return available_isas().back(); }

}  // namespace exactq
