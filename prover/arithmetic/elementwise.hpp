#pragma once

#include <functional>
#include <optional>
#include <vector>

#include "prover/arithmetic/arithmetic.hpp"
#include "prover/arithmetic/factor.hpp"
#include "prover/arithmetic/tail.hpp"

namespace exactq::prover {

// One operator between per-tensor DQs and a tail.
struct Elementwise {
  enum Kind : uint8_t { Requantize, LeakyRelu, Add, Mul } kind = Requantize;
  std::vector<Factor> operands;
  float alpha = 0;
  Tail tail;
};

// Throws NotKnown if the region is of another kind.
Elementwise elementwise_of(const Site& site);

// From the operands' codes to the output's, clamped and less its zero point. With one operand the
// second code is idle.
using CodeFunction = std::function<int64_t(int64_t, int64_t)>;

// Throws NotKnown.
CodeFunction formula_of(const Elementwise& layer, const Arithmetic& arithmetic);

// Whether the region only moves or clamps codes, or dequantizes them to float32 by one
// multiplication. Every target is exact there.
bool needs_no_rescaling(const Site& site);

// A per-tensor Q of a stored float32, if that is the region.
std::optional<Tail> float_quantization_of(const Site& site);
// How the target rounds that quotient. Throws NotKnown.
Rounding float_quantization_rounding(const Arithmetic& arithmetic);

}  // namespace exactq::prover
