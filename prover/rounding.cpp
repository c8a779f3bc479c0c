#include "prover/rounding.hpp"

#include <algorithm>
#include <cmath>

#include "prover/estimate.hpp"

namespace exactq::prover {
namespace {

using Channel = plan::Requantize::Channel;
using Point = std::vector<int64_t>;

constexpr int64_t kMostPoints = int64_t{1} << 19;
constexpr size_t kSuspectsPerChannel = 4;
constexpr size_t kMostSuspects = 256;

int64_t clamped(const BigInt& value, Range range) {
  return value <= range.low ? range.low : value >= range.high ? range.high : value.get_si();
}

int64_t exact_code(const Channel& channel, const Point& point) {
  Rational value = channel.offset;
  for (size_t i = 0; i < point.size(); ++i) value += channel.scales[i] * point[i];
  return GridPoint{1, channel.zero_point, channel.clamp}.code(value);
}

bool same_function(const Channel& a, const Channel& b) {
  return a.scales == b.scales && a.offset == b.offset && a.zero_point == b.zero_point &&
         a.clamp == b.clamp;
}

int64_t bound_by_error(const Channel& right, const Channel& planned,
                       const std::vector<Range>& ranges) {
  // (1) Before rounding, the two differ by at most `error`.
  Rational error = abs(right.offset + right.zero_point - planned.offset - planned.zero_point);
  for (size_t i = 0; i < ranges.size(); ++i) {
    error += abs(right.scales[i] - planned.scales[i]) * ranges[i].magnitude();
  }
  // (2) Each rounding moves its value by at most 1/2, so the integers differ by floor(error) + 1.
  const int64_t rounded = clamped(floor_of(error) + 1, {0, Distance::kUnknown});
  // (3) Clamping widens that to no more than the distance between the clamps.
  return std::max({rounded, std::abs(right.clamp.low - planned.clamp.low),
                   std::abs(right.clamp.high - planned.clamp.high)});
}

// Adds the operand values on both sides of each step of a channel with one operand.
void add_thresholds(const Channel& channel, Range range, std::vector<Point>& points) {
  if (channel.scales[0] == 0) return;
  for (int64_t code = channel.clamp.low; code < channel.clamp.high; ++code) {
    const Rational boundary = Rational(code - channel.zero_point) + Rational(1, 2);
    const BigInt below = floor_of((boundary - channel.offset) / channel.scales[0]);
    for (const int step : {-1, 0, 1}) points.push_back({clamped(below + step, range)});
  }
}

// Points that include one where the two channels differ most; nothing if those are too many.
std::optional<std::vector<Point>> deciding_points(const Channel& right, const Channel& planned,
                                                  const std::vector<Range>& ranges) {
  double count = 1;
  for (const Range range : ranges) count *= static_cast<double>(range.high - range.low + 1);
  const int64_t threshold_points =
      3 * (right.clamp.high - right.clamp.low + planned.clamp.high - planned.clamp.low);
  // Both are step functions, so their difference changes only at a threshold of one.
  if (ranges.size() == 1 && threshold_points <= kMostPoints &&
      static_cast<double>(threshold_points) < count) {
    std::vector<Point> points{{ranges[0].low}, {ranges[0].high}};
    add_thresholds(right, ranges[0], points);
    add_thresholds(planned, ranges[0], points);
    return points;
  }
  if (count > kMostPoints) return std::nullopt;
  std::vector<Point> points{{}};
  for (const Range range : ranges) {
    std::vector<Point> longer;
    for (const Point& point : points) {
      for (int64_t value = range.low; value <= range.high; ++value) {
        longer.emplace_back(point).push_back(value);
      }
    }
    points = std::move(longer);
  }
  return points;
}

struct ChannelDistance {
  int64_t bound = 0;
  std::vector<Point> too_far;
};

ChannelDistance compare_channel(const Channel& right, const Channel& planned, DataType precision,
                                const std::vector<Range>& ranges, int64_t allowed) {
  const bool is_sound = margin_holds(planned, precision, ranges);
  if (is_sound && same_function(right, planned)) return {};
  ChannelDistance result{is_sound ? bound_by_error(right, planned, ranges) : Distance::kUnknown};
  if (result.bound <= allowed) return result;
  const auto points = deciding_points(right, planned, ranges);
  if (!points) return result;

  int64_t widest = 0;
  for (const Point& point : *points) {
    const std::optional<int64_t> estimated =
        is_sound ? std::nullopt : estimated_code(planned, precision, point);
    const int64_t gap =
        std::abs(exact_code(right, point) - (estimated ? *estimated : exact_code(planned, point)));
    widest = std::max(widest, gap);
    if (gap > allowed) result.too_far.push_back(point);
  }
  if (is_sound) result.bound = widest;
  // Small accumulators are the easiest to reach.
  std::ranges::sort(result.too_far, {},
                    [](const Point& point) { return point.empty() ? 0 : std::abs(point[0]); });
  result.too_far.resize(std::min(result.too_far.size(), kSuspectsPerChannel));
  return result;
}

}  // namespace

BigInt floor_of(const Rational& value) {
  BigInt result;
  mpz_fdiv_q(result.get_mpz_t(), value.get_num_mpz_t(), value.get_den_mpz_t());
  return result;
}

int64_t element_of_channel(int64_t channel, const Shape& channels, const Shape& shape) {
  const Shape coordinates = coordinates_of(channel, with_rank(channels, shape.size()));
  const Shape strides = broadcast_strides(channels, shape);
  int64_t element = 0;
  for (size_t axis = 0; axis < shape.size(); ++axis) {
    element = element * shape[axis] + (strides[axis] != 0 ? coordinates[axis] : shape[axis] / 2);
  }
  return element;
}

int64_t GridPoint::code(const Rational& value) const {
  const Rational raised = factor * value + Rational(1, 2);
  BigInt nearest = floor_of(raised);
  const bool is_tie = raised.get_den() == 1;
  if (is_tie && nearest % 2 != 0) --nearest;
  return clamped(nearest + zero_point, clamp);
}

Distance compare_rounding(const Derivation& derivation, Slot slot, const op::Affine& value,
                          const Grid& grid, int64_t allowed) {
  const plan::Step& step = derivation.step(slot);
  const auto& requantize = std::get<plan::Requantize>(step.action);
  std::vector<Range> ranges;
  for (const Slot operand : step.operands) ranges.push_back(derivation.step(operand).range);

  Shape channels = requantize.channels.shape;
  const auto include = [&](const Shape& shape) {
    require(fits(shape, step.shape), "a coefficient does not fit its tensor");
    channels = broadcast(channels, shape).value();
  };
  include(grid.shape);
  include(value.offset.shape);
  for (const Exacts& scale : value.scales) include(scale.shape);

  Distance distance;
  Channel right{.scales = std::vector<Rational>(ranges.size())};
  for (int64_t i = 0; i < element_count(channels); ++i) {
    const GridPoint& target = grid.at(i, channels);
    for (size_t n = 0; n < ranges.size(); ++n)
      right.scales[n] = value.scales[n].at(i, channels) * target.factor;
    right.offset = value.offset.at(i, channels) * target.factor;
    right.zero_point = target.zero_point;
    right.clamp = target.clamp;
    ChannelDistance found = compare_channel(right, requantize.channels.at(i, channels),
                                            requantize.precision, ranges, allowed);
    distance.bound = std::max(distance.bound, found.bound);
    for (Point& point : found.too_far) {
      distance.suspects.push_back(
          {slot, element_of_channel(i, channels, step.shape), std::move(point)});
    }
    if (distance.suspects.size() >= kMostSuspects)
      return {Distance::kUnknown, std::move(distance.suspects)};
  }
  return distance;
}

}  // namespace exactq::prover
