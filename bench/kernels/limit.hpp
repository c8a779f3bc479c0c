#pragma once

#include <cstdint>

#include "kernels/isa.hpp"

namespace exactq::benchmarks {

// Issues the ISA's exact 8-bit multiply-accumulates on registers alone, as fast as the core takes
// them, and returns their number. It knows AVX2 and AVX-512 VNNI, and returns 0 for any other ISA.
int64_t multiply_in_registers(Isa isa);

}  // namespace exactq::benchmarks
