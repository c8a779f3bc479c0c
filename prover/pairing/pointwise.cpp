#include "prover/pairing/pointwise.hpp"

#include <bit>
#include <cmath>
#include <numeric>

#include "graph/error.hpp"
#include "graph/ulp.hpp"
#include "prover/pairing/curve.hpp"

namespace exactq::prover::pairing {
namespace {

constexpr int64_t kMostPoints = int64_t{1} << 16;

// The float32 values in order, with both zeros at 0.
constexpr int64_t kRankOfInfinity = std::bit_cast<int32_t>(HUGE_VALF);
double float_of_rank(int64_t rank) {
  const float magnitude = std::bit_cast<float>(static_cast<int32_t>(std::abs(rank)));
  return rank < 0 ? -magnitude : magnitude;
}

// Whether elements that are compared come from the same element of each leaf that both sides read.
bool move_alike(const Curve& own, const Curve& other, const Order& order, int64_t elements) {
  return std::ranges::all_of(other.origins(), [&](const auto& origin) {
    const auto like = own.origins().find(origin.first);
    return like == own.origins().end() ||
           like->second == simplified(composed(origin.second, order), elements);
  });
}

// The values of each leaf that all its tensors can hold; nothing if one is no narrow integer.
std::optional<std::map<Slot, Range>> code_ranges(const Algebra& algebra, const Graph& graph,
                                                 const Part& part, std::map<Slot, Range> ranges) {
  for (const Link& link : part.inputs) {
    const DataType type = graph.values[link.value].type;
    const std::optional<Bounds>& bounds = algebra[link.leaf].bounds;
    if (!is_integer(type) || bit_width(type) > 32 || !bounds) return std::nullopt;
    const Range range{BigInt(bounds->least()).get_si(), BigInt(bounds->most()).get_si()};
    if (!range_of(type).contains({range.low + link.offset, range.high + link.offset}))
      return std::nullopt;
    ranges[link.leaf] = range;
  }
  return ranges;
}

std::optional<Curve::Points> all_points(const std::map<Slot, Range>& ranges) {
  int64_t count = 1;
  for (const auto& [leaf, range] : ranges) {
    count *= range.high - range.low + 1;
    if (count > kMostPoints) return std::nullopt;
  }
  Curve::Points points;
  for (int64_t point = 0; point < count; ++point) {
    int64_t rest = point;
    for (const auto& [leaf, range] : ranges) {
      const int64_t size = range.high - range.low + 1;
      points[leaf].push_back(static_cast<double>(range.low + rest % size));
      rest /= size;
    }
  }
  return points;
}

class Comparison {
 public:
  Comparison(Curve original, Curve foreign, const Pair& pair)
      : original_(std::move(original)), foreign_(std::move(foreign)), pair_(pair) {}

  Distance on_points(const Curve::Points& points) {
    compare(points);
    return distance();
  }

  // Where one of two rising functions is flat, they are farthest apart at an end. So only the
  // stretches in which both step are halved, until no float is left inside.
  std::optional<Distance> on_all_floats(Slot leaf) {
    if (!original_.rises_with(leaf) || !foreign_.rises_with(leaf)) return std::nullopt;
    for (std::vector<Range> open{{-kRankOfInfinity, kRankOfInfinity}}; !open.empty();) {
      std::vector<double> ends;
      for (const Range& ranks : open)
        ends.insert(ends.end(), {float_of_rank(ranks.low), float_of_rank(ranks.high)});
      const auto [exact, actual] = compare({{leaf, std::move(ends)}});
      std::vector<Range> halves;
      for (int64_t i = 0; i < std::ssize(open); ++i) {
        const auto [low, high] = open[i];
        if (high - low > 1 && exact.integer_at(2 * i) != exact.integer_at(2 * i + 1) &&
            actual.integer_at(2 * i) != actual.integer_at(2 * i + 1)) {
          const int64_t middle = std::midpoint(low, high);
          halves.insert(halves.end(), {{low, middle}, {middle, high}});
        }
      }
      open = std::move(halves);
    }
    return distance();
  }

 private:
  std::pair<Tensor, Tensor> compare(const Curve::Points& points) {
    const Tensor exact = original_.at(points);
    const Tensor actual = foreign_.at(points);
    for (int64_t i = 0; i < exact.size(); ++i) {
      const int64_t gap = std::abs(exact.type() == actual.type()
                                       ? std::max(ulp_distance(exact, actual, i), -INT64_MAX)
                                       : actual.integer_at(i) - pair_.shift - exact.integer_at(i));
      // Later floats are the less extreme, and make the plainer witness.
      if (gap < widest_) continue;
      widest_ = gap;
      for (const auto& [leaf, values] : points) worst_.leaves[leaf] = values[i];
    }
    return {exact, actual};
  }

  Distance distance() const {
    if (widest_ <= pair_.allowed) return {widest_};
    return {.doubt = "they are too far apart at some values of their inputs", .suspects = {worst_}};
  }

  const Curve original_;
  const Curve foreign_;
  const Pair& pair_;
  int64_t widest_ = 0;
  Suspect worst_{0};
};

// The leaf, if it is all that both parts read.
std::optional<Slot> sole_float(const Graph& original, const Pair& pair) {
  const Link& first = pair.original.inputs[0];
  const bool is_sole = pair.original.inputs.size() == 1 && pair.foreign.inputs.size() == 1 &&
                       pair.foreign.inputs[0].leaf == first.leaf &&
                       original.values[first.value].type == DataType::Float32;
  return is_sole ? std::optional(first.leaf) : std::nullopt;
}

}  // namespace

std::optional<Distance> pointwise_distance(const Algebra& algebra, const Graph& original,
                                           const Graph& foreign, const Pair& pair) {
  std::optional<Curve> own = Curve::of(original, pair.original);
  std::optional<Curve> other = own ? Curve::of(foreign, pair.foreign) : std::nullopt;
  const int64_t elements = element_count(original.values[pair.original.output].shape);
  if (!own || !other || !move_alike(*own, *other, pair.order, elements)) return std::nullopt;
  Comparison comparison(*std::move(own), *std::move(other), pair);
  try {
    // A NaN that rises into a code has no meaning, and is left out.
    if (const std::optional<Slot> leaf = sole_float(original, pair)) {
      return is_code(original.values[pair.original.output].type) ? comparison.on_all_floats(*leaf)
                                                                 : std::nullopt;
    }
    auto ranges = code_ranges(algebra, original, pair.original, {});
    if (ranges) ranges = code_ranges(algebra, foreign, pair.foreign, *ranges);
    const std::optional<Curve::Points> points = ranges ? all_points(*ranges) : std::nullopt;
    return points ? std::optional(comparison.on_points(*points)) : std::nullopt;
  } catch (const NoMeaning&) {
    return std::nullopt;
  } catch (const Undecided&) {
    return std::nullopt;
  }
}

}  // namespace exactq::prover::pairing
