#pragma once

#include <optional>
#include <vector>

#include "graph/operators.hpp"

// Resize along one axis, in exact arithmetic.
namespace exactq::ops {

struct ResizeAxis {
  int64_t input_size = 0;
  int64_t output_size = 0;
  Rational scale = 1;
  Rational crop_start = 0;
  Rational crop_end = 1;

  bool changes() const {
    return scale != 1 || input_size != output_size || crop_start != 0 || crop_end != 1;
  }
};

struct ResizeMethod {
  enum class Mode : uint8_t { Nearest, Linear, Cubic };
  enum class Coordinates : uint8_t {
    HalfPixel,
    HalfPixelSymmetric,
    PytorchHalfPixel,
    AlignCorners,
    Asymmetric,
    HalfPixelForNearest,
    Crop,
  };
  enum class Rounding : uint8_t {
    PreferFloor,
    PreferCeil,
    Floor,
    Ceil,
    ByDirection,  // Opset 10: down when enlarging, up when shrinking.
  };

  Mode mode = Mode::Nearest;
  Coordinates coordinates = Coordinates::Asymmetric;
  Rounding rounding = Rounding::ByDirection;
  Rational cubic_coefficient;
  bool exclude_outside = false;
  bool antialias = false;
};

// The input position that an output position copies, or op::Move::kFill.
int64_t nearest_source(const ResizeMethod& method, const ResizeAxis& axis, int64_t position);

// Whether float32's rounding could move a position across a boundary: between two nearest sources,
// or at the edge of a crop.
bool has_close_position(const ResizeMethod& method, const ResizeAxis& axis);

// For each output position, the weights of distinct input positions. None is zero.
std::vector<std::vector<op::Resample::Tap>> resize_taps(const ResizeMethod& method,
                                                        const ResizeAxis& axis);

}  // namespace exactq::ops
