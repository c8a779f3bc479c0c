#pragma once

#include "graph/data_type.hpp"
#include "prover/arithmetic/arithmetic.hpp"

namespace exactq::prover {

// The signed integers of a width. From 63 bits on, a range that leaves room to add two of them.
Range range_of_bits(int bits);
int64_t wrapped(__int128 value, int bits);

// The scales of a requantization. Each is a float32.
struct Scales {
  double input;
  double output;
  double weight = 1;
  double alpha = 1;

  double ratio() const { return alpha * input * weight / output; }
};

// Multiplies integers by a real ratio, and rounds, as a target does.
class Rescaler {
 public:
  // The ratio must not be Exact, and Tflite stands for Float64. Throws NotKnown for scales that the
  // target does not take.
  Rescaler(const Arithmetic& arithmetic, const Scales& scales);
  // For a factor of any sign.
  Rescaler(const Arithmetic& arithmetic, double factor);

  int64_t operator()(int64_t value) const;

  // The values for which nothing wraps. The result is monotone on them.
  Range safe_range() const;

  // The most that a result can be from the exact product, for safe values up to a magnitude.
  double error_up_to(double magnitude) const;

 private:
  bool is_float() const { return bits_ == Arithmetic::kFloatMultiplier; }

  double exact_;
  double multiplier_;  // In fixed point it is significand_ * 2^(exponent_ - bits_).
  int64_t significand_ = 0;
  int exponent_ = 0;
  int bits_;
  int register_bits_;
  Rounding rounding_;
};

}  // namespace exactq::prover
