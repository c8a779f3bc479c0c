#include "prover/arithmetic/arithmetic.hpp"

namespace exactq::prover {
namespace {

using Family = Arithmetic::Family;
using Ratio = Arithmetic::Ratio;
using WideCodes = Arithmetic::WideCodes;

Arithmetic target(std::string name, Family family, Ratio ratio, int multiplier_bits,
                  Rounding rounding) {
  return {.name = std::move(name),
          .ratio = ratio,
          .multiplier_bits = multiplier_bits,
          .rounding = rounding,
          .accumulator_bits = 32,
          .bias = Arithmetic::Bias::Converted,
          .wide_codes = family == Family::Tflite ? WideCodes::ShortMultiplier
                        : family == Family::Tvm  ? WideCodes::Alike
                                                 : WideCodes::Unspecified,
          .family = family};
}

Arithmetic in_float32(std::string name, Family family) {
  return target(std::move(name), family, Ratio::Float32, Arithmetic::kFloatMultiplier,
                Rounding::TiesToEven);
}

Arithmetic with_saturating_pairs(Arithmetic arithmetic) {
  arithmetic.saturates_pairs = true;
  return arithmetic;
}

}  // namespace

const std::vector<Arithmetic>& named_arithmetics() {
  static const std::vector<Arithmetic> kAll{
      {.name = "exact"},
      target("tflite-single", Family::Tflite, Ratio::Tflite, 31, Rounding::TiesUp),
      target("tflite-double", Family::Tflite, Ratio::Tflite, 31, Rounding::Twice),
      target("tvm-upward", Family::Tvm, Ratio::RoundedProduct, 31, Rounding::TiesUp),
      target("tvm-tonearest", Family::Tvm, Ratio::RoundedProduct, 31, Rounding::TiesAway),
      in_float32("mlas", Family::Mlas),
      in_float32("xnnpack-fp32", Family::Xnnpack),
      target("xnnpack-rndnu", Family::Xnnpack, Ratio::Float32, 24, Rounding::TiesUp),
      target("tosa-single", Family::Tosa, Ratio::Float64, 31, Rounding::TiesUp),
      target("tosa-double", Family::Tosa, Ratio::Float64, 31, Rounding::Twice),
      target("cmsis-nn", Family::Tflite, Ratio::Tflite, 31, Rounding::Twice),
      with_saturating_pairs(in_float32("avx2-u8s8", Family::Mlas)),
  };
  return kAll;
}

std::string arithmetic_names() {
  std::string names;
  for (const Arithmetic& arithmetic : named_arithmetics())
    names += (names.empty() ? "" : ", ") + arithmetic.name;
  return names;
}

}  // namespace exactq::prover
