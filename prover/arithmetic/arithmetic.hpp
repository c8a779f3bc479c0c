#pragma once

#include <cstdint>
#include <string>
#include <vector>

// The integer arithmetic of real targets, as docs/arithmetics.md gives it. The defaults are exact.
namespace exactq::prover {

enum class Rounding : uint8_t {
  TiesToEven,
  TiesUp,  // Toward plus infinity.
  TiesAway,
  Twice,  // gemmlowp's: ties up at the multiplier's last bit, then ties away.
  Floor,
  TowardZero,
};

struct Arithmetic {
  // How x_scale * w_scale / y_scale is worked out.
  enum class Ratio : uint8_t {
    Exact,  // And applied exactly; the next two fields are idle.
    Float64,
    RoundedProduct,  // The product in float32, the quotient in float64.
    Tflite,          // Float64 for int8 convolutions and per-channel weights, else RoundedProduct.
    Float32,
  };
  enum class Bias : uint8_t {
    Exact,
    Folded,         // Rounded to the accumulator's grid, and saturated.
    PassedThrough,  // Its codes are added as they are. A float is folded.
    Converted,      // Passed through if int32 on the grid but for float32's rounding, else folded.
  };
  // What becomes of a product of 16-bit activations.
  enum class WideCodes : uint8_t { Alike, ShortMultiplier, Unspecified };
  // Whose formulas hold for the other operators.
  enum class Family : uint8_t { Other, Tflite, Tvm, Mlas, Xnnpack, Tosa };

  static constexpr int kFloatMultiplier = 0;
  static constexpr int kShortMultiplier = 15;
  static constexpr int kUnlimited = 64;

  std::string name;
  Ratio ratio = Ratio::Exact;
  int multiplier_bits = kFloatMultiplier;  // Without the sign.
  Rounding rounding = Rounding::TiesToEven;
  int accumulator_bits = kUnlimited;  // With the sign. It wraps.
  Bias bias = Bias::Exact;
  int bias_bits = 32;
  WideCodes wide_codes = WideCodes::Alike;
  Family family = Family::Other;
  bool saturates_pairs = false;

  bool is_exact() const {
    return ratio == Ratio::Exact && accumulator_bits == kUnlimited && bias == Bias::Exact &&
           !saturates_pairs;
  }
};

// `exact` comes first.
const std::vector<Arithmetic>& named_arithmetics();
// With commas between them.
std::string arithmetic_names();

// One of those by its name, or else the one that a TOML file describes. Throws BadInput.
Arithmetic load_arithmetic(const std::string& name_or_path);

}  // namespace exactq::prover
