#pragma once

#include <optional>
#include <vector>

#include "prover/arithmetic/site.hpp"

namespace exactq::prover {

struct Bias {
  struct Element {
    Rational value;
    // Of a bias with codes.
    int64_t code = 0;
    int64_t zero_point = 0;
    double scale = 0;
    double before_quantization = 0;  // If is_quantized_float.
  };

  ValueId value = kNone;   // As its node takes it.
  ValueId stored = kNone;  // The codes or the floats.
  DataType type = DataType::Float32;
  bool is_quantized_float = false;  // A Q in the model makes its codes.
  std::vector<Element> elements;    // Row-major, and times the factor that was given.

  bool has_codes() const { return is_integer(type); }
};

// Nothing unless the value is a finite float, or a DQ's output, that is at hand.
std::optional<Bias> bias_of(const Site& site, ValueId value, double factor);

}  // namespace exactq::prover
