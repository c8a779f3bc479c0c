#include "graph/ops/resize_axis.hpp"

#include <algorithm>

#include "graph/limits.hpp"
#include "graph/ops/shape_rules.hpp"

namespace exactq::ops {
namespace {

using Taps = std::vector<op::Resample::Tap>;

Rational exactly(int64_t value) { return static_cast<long>(value); }

// Where an output position lies in the input.
Rational coordinate_of(const ResizeMethod& method, const ResizeAxis& axis, int64_t position) {
  using enum ResizeMethod::Coordinates;
  const Rational half(1, 2);
  const Rational x = exactly(position);
  const Rational last = exactly(axis.input_size - 1);
  const bool single = axis.output_size == 1;
  switch (method.coordinates) {
    case PytorchHalfPixel:
      if (single) return Rational(0);
      [[fallthrough]];
    case HalfPixel:
      return Rational((x + half) / axis.scale - half);
    case HalfPixelSymmetric:
      return Rational((x - exactly(axis.output_size - 1) / 2) / axis.scale + last / 2);
    case AlignCorners:
      return single ? Rational(0) : Rational(x * last / exactly(axis.output_size - 1));
    case Asymmetric:
      return Rational(x / axis.scale);
    case HalfPixelForNearest:
      return Rational((x + half) / axis.scale);
    case Crop:
      break;
  }
  const Rational along = single ? half : Rational(x / exactly(axis.output_size - 1));
  return (axis.crop_start + along * (axis.crop_end - axis.crop_start)) * last;
}

// Nothing if a crop puts it outside.
std::optional<Rational> source_coordinate(const ResizeMethod& method, const ResizeAxis& axis,
                                          int64_t position) {
  const Rational coordinate = coordinate_of(method, axis, position);
  const bool is_outside = coordinate < 0 || coordinate > exactly(axis.input_size - 1);
  if (method.coordinates == ResizeMethod::Coordinates::Crop && is_outside) return std::nullopt;
  return coordinate;
}

int64_t round_coordinate(ResizeMethod::Rounding rounding, const Rational& x, bool shrinks) {
  using enum ResizeMethod::Rounding;
  if (rounding == PreferFloor) return round_up(x - Rational(1, 2));
  if (rounding == PreferCeil) return round_down(x + Rational(1, 2));
  return rounding == Ceil || (rounding == ByDirection && shrinks) ? round_up(x) : round_down(x);
}

// The triangle, or Keys's cubic, at a distance inside its support.
Rational filter_weight(const ResizeMethod& method, const Rational& distance) {
  if (method.mode == ResizeMethod::Mode::Linear) return 1 - distance;
  const Rational& a = method.cubic_coefficient;
  if (distance <= 1) return ((a + 2) * distance - (a + 3)) * distance * distance + 1;
  return a * (((distance - 5) * distance + 8) * distance - 4);
}

// Positions outside the input stand for its nearest edge, unless they are excluded.
Taps taps_around(const ResizeMethod& method, const ResizeAxis& axis, const Rational& center,
                 const Rational& stretch, const Rational& reach) {
  Taps taps;
  Rational total = 0;
  const int64_t end = round_up(center + reach);
  for (int64_t position = round_down(center - reach) + 1; position < end; ++position) {
    const int64_t source = std::clamp<int64_t>(position, 0, axis.input_size - 1);
    if (method.exclude_outside && source != position) continue;
    const Rational weight = filter_weight(method, abs(exactly(position) - center) / stretch);
    if (taps.empty() || taps.back().source != source) taps.push_back({source, 0});
    taps.back().weight += weight;
    total += weight;
  }
  if (total == 0) throw NoMeaning("the weights of an output position sum to zero");
  std::erase_if(taps, [](const op::Resample::Tap& tap) { return tap.weight == 0; });
  for (op::Resample::Tap& tap : taps) tap.weight /= total;
  return taps;
}

}  // namespace

bool has_close_position(const ResizeMethod& method, const ResizeAxis& axis) {
  using enum ResizeMethod::Coordinates;
  const bool crops = method.coordinates == Crop;
  const bool is_nearest = method.mode == ResizeMethod::Mode::Nearest;
  const bool is_exact_in_floats = !crops && method.coordinates != AlignCorners &&
                                  method.coordinates != HalfPixelSymmetric &&
                                  mpz_popcount(axis.scale.get_num_mpz_t()) == 1 &&
                                  mpz_popcount(axis.scale.get_den_mpz_t()) == 1;
  if (!axis.changes() || is_exact_in_floats || !(crops || is_nearest)) return false;
  const Rational margin = exactly(axis.input_size) / (1 << 21);
  const Rational last = exactly(axis.input_size - 1);
  const auto source = [&](const Rational& x) -> int64_t {
    if (crops && (x < 0 || x > last)) return op::Move::kFill;
    if (!is_nearest) return 0;
    return std::clamp<int64_t>(round_coordinate(method.rounding, x, axis.scale < 1), 0,
                               axis.input_size - 1);
  };
  for (int64_t position = 0; position < axis.output_size; ++position) {
    const Rational x = coordinate_of(method, axis, position);
    const bool is_origin = position == 0 && x == 0 && method.coordinates != HalfPixelSymmetric;
    if (!is_origin && source(x - margin) != source(x + margin)) return true;
  }
  return false;
}

int64_t nearest_source(const ResizeMethod& method, const ResizeAxis& axis, int64_t position) {
  const std::optional<Rational> coordinate = source_coordinate(method, axis, position);
  if (!coordinate) return op::Move::kFill;
  return std::clamp<int64_t>(round_coordinate(method.rounding, *coordinate, axis.scale < 1), 0,
                             axis.input_size - 1);
}

std::vector<Taps> resize_taps(const ResizeMethod& method, const ResizeAxis& axis) {
  if (axis.output_size == 0) return {};
  // Antialiasing widens the filter by as much as the axis shrinks.
  const Rational stretch =
      method.antialias && axis.scale < 1 ? Rational(1 / axis.scale) : Rational(1);
  const Rational reach = stretch * (method.mode == ResizeMethod::Mode::Cubic ? 2 : 1);
  if (2 * reach * exactly(axis.output_size) > exactly(limits::kResizeTaps)) {
    throw BadInput("an axis needs more weights than the limit of {}", limits::kResizeTaps);
  }
  std::vector<Taps> taps(axis.output_size);
  for (int64_t position = 0; position < axis.output_size; ++position) {
    if (const std::optional<Rational> center = source_coordinate(method, axis, position)) {
      taps[position] = taps_around(method, axis, *center, stretch, reach);
    }
  }
  return taps;
}

}  // namespace exactq::ops
