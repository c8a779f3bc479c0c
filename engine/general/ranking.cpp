#include "engine/general/ranking.hpp"

#include <array>
#include <cmath>
#include <numeric>

#include "engine/general/movement.hpp"
#include "engine/general/reduce.hpp"
#include "engine/parallel.hpp"

namespace exactq::engine::general {
namespace {

// Marks an open index until the close calls are collected.
constexpr int64_t kOpen = -1;

// Puts the best of one row's values in order. The larger key is the better.
class Ranker {
 public:
  Ranker(bool largest, bool last_index_wins, const real::Kernels& kernels)
      : sign_(largest ? 1 : -1), last_index_wins_(last_index_wins), kernels_(kernels) {}

  // The positions of the best `count`, best first. From the first one in doubt on, they are kOpen.
  std::span<const int64_t> rank(const double* low, const double* high, int64_t length,
                                int64_t count) {
    const double* worst = sign_ > 0 ? low : high;
    const double* best = sign_ > 0 ? high : low;
    if (count == 1 && low == high) return rank_first(low, length);
    if (count <= kFew && low == high) return rank_few(low, length, count);
    order_.resize(length);
    std::iota(order_.begin(), order_.end(), 0);
    std::partial_sort(order_.begin(), order_.begin() + count, order_.end(),
                      [&](int64_t a, int64_t b) { return beats(worst[a], a, worst[b], b); });
    if (low != high) mark_doubts(worst, best, count);
    return std::span(order_).first(count);
  }

 private:
  static constexpr int64_t kFew = 32;

  bool beats(double a, int64_t a_index, double b, int64_t b_index) const {
    return a != b ? sign_ * a > sign_ * b
                  : (last_index_wins_ ? a_index > b_index : a_index < b_index);
  }

  std::span<const int64_t> rank_first(const double* values, int64_t length) {
    double extreme = 0;
    kernels_.doubles.fold_rows(sign_ > 0 ? real::Fold::Max : real::Fold::Min, values, 1, length,
                               &extreme);
    const std::span row(values, length);
    order_.assign(1, last_index_wins_
                         ? row.rend() - std::find(row.rbegin(), row.rend(), extreme) - 1
                         : std::ranges::find(row, extreme) - row.begin());
    return order_;
  }

  // Keeps the best so far in order. The values come in the order in which they win ties, so most
  // are passed over after one comparison.
  std::span<const int64_t> rank_few(const double* values, int64_t length, int64_t count) {
    std::array<double, kFew> keys;
    order_.resize(count);
    const double bar = lowest_of_best(values, length, count);
    int64_t held = 0;
    for (int64_t step = 0; step < length; ++step) {
      const int64_t index = last_index_wins_ ? length - 1 - step : step;
      const double key = sign_ * values[index];
      if (key < bar || (held == count && key <= keys[count - 1])) continue;
      held = std::min(held + 1, count);
      int64_t place = held - 1;
      for (; place > 0 && keys[place - 1] < key; --place) {
        keys[place] = keys[place - 1];
        order_[place] = order_[place - 1];
      }
      keys[place] = key;
      order_[place] = index;
    }
    return order_;
  }

  // A key that at least `count` values reach: the worst among the best of so many parts.
  double lowest_of_best(const double* values, int64_t length, int64_t count) const {
    std::array<double, kFew> bests;
    kernels_.doubles.fold_rows(sign_ > 0 ? real::Fold::Max : real::Fold::Min, values, count,
                               length / count, bests.data());
    double bar = INFINITY;
    for (int64_t i = 0; i < count; ++i) bar = std::min(bar, sign_ * bests[i]);
    return bar;
  }

  // A place is certain if those before it are, and its holder at its worst beats each later one at
  // its best.
  void mark_doubts(const double* worst, const double* best, int64_t count) {
    int64_t first_doubt = count;
    int64_t rival = order_.back();
    for (int64_t place = std::ssize(order_) - 1; place-- > 0;) {
      const int64_t holder = order_[place];
      if (place < count && !beats(worst[holder], holder, best[rival], rival)) first_doubt = place;
      if (beats(best[holder], holder, best[rival], rival)) rival = holder;
    }
    std::fill(order_.begin() + first_doubt, order_.begin() + count, kOpen);
  }

  double sign_;
  bool last_index_wins_;
  const real::Kernels& kernels_;
  std::vector<int64_t> order_;
};

bool is_one_operand(const Operand& a, const Operand& b) {
  return a.codes.bytes().data() == b.codes.bytes().data();
}

Decided with_close_calls(Tensor indices) {
  Decided decided{std::move(indices)};
  const auto values = decided.output.elements<int64_t>();
  for (int64_t i = 0; i < std::ssize(values); ++i) {
    if (values[i] == kOpen) decided.close_calls.push_back(i);
  }
  return decided;
}

// The index of the best of exact values along an axis that is not the last, a strip of columns at
// a time.
template <class T>
Tensor best_in_columns(const op::TopK& op, const Operand& x, const Shape& shape,
                       const real::Kernels& kernels) {
  constexpr int64_t kStrip = 512;
  using enum real::Binary;
  const AxisSplit split = split_at(x.codes.shape(), op.axis);
  const real::Binary beats = op.largest ? (op.last_index_wins ? GreaterOrEqual : Greater)
                                        : (op.last_index_wins ? LessOrEqual : Less);
  const real::Arithmetic<T>& compute = arithmetic<T>(kernels);
  const Reader<T> reader(x, x.codes.shape(), kernels);
  Operand indices{Tensor(DataType::Int64, shape)};
  const Writer<T> writer(indices, kernels);
  const int64_t strips = ceil_divide(split.inner, kStrip);
  for_ranges(split.outer * strips, split.length * std::min(kStrip, split.inner),
             [&](int64_t task, int64_t end) {
               alignas(64) T loaded[kStrip], bests[kStrip], places[kStrip], wins[kStrip];
               for (; task < end; ++task) {
                 const int64_t column = task % strips * kStrip;
                 const int64_t count = std::min(kStrip, split.inner - column);
                 const int64_t first = task / strips * split.length * split.inner + column;
                 std::copy_n(reader.read_dense(first, count, loaded), count, bests);
                 std::fill_n(places, count, 0);
                 for (int64_t row = 1; row < split.length; ++row) {
                   const T* values = reader.read_dense(first + row * split.inner, count, loaded);
                   const auto place = static_cast<T>(row);
                   compute.binary(beats, {values}, {bests}, wins, count);
                   compute.select({wins}, {values}, {bests}, bests, count);
                   compute.select({wins}, {&place, true}, {places}, places, count);
                 }
                 writer.write(task / strips * split.inner + column, count, places);
               }
               return true;
             });
  return indices.codes;
}

// The row-major positions in one plane of the taps of the window at `output`.
void list_taps(const op::Window& window, std::span<const int64_t> sizes, const Shape& output,
               std::vector<int64_t>& positions) {
  positions.assign(1, 0);
  for (size_t axis = 0; axis < window.size(); ++axis) {
    const Taps taps = taps_within(window[axis], output[axis], 0, sizes[axis]);
    const int64_t before = std::ssize(positions);
    positions.resize(before * taps.count);
    for (int64_t i = std::ssize(positions); i-- > 0;) {
      positions[i] = positions[i / taps.count] * sizes[axis] + taps.first_position +
                     i % taps.count * window[axis].dilation;
    }
  }
}

int64_t column_major(int64_t position, std::span<const int64_t> sizes) {
  int64_t result = 0;
  for (size_t axis = sizes.size(); axis-- > 0; position /= sizes[axis]) {
    result = result * sizes[axis] + position % sizes[axis];
  }
  return result;
}

// The position of the first maximum, or kOpen.
int64_t first_maximum(const double* low, const double* high, std::span<const int64_t> positions) {
  const int64_t best = *std::ranges::max_element(positions, {}, [=](int64_t i) { return low[i]; });
  const auto is_rival = [=](int64_t i) {
    return i < best ? high[i] >= low[best] : i > best && high[i] > low[best];
  };
  return low != high && std::ranges::any_of(positions, is_rival) ? kOpen : best;
}

}  // namespace

Decided top_indices(const op::TopK& op, const Operand& low, const Operand& high, const Shape& shape,
                    const real::Kernels& kernels) {
  const AxisSplit split = split_at(low.codes.shape(), op.axis);
  const int64_t length = split.length;
  const bool exact = is_one_operand(low, high);
  if (exact && op.count == 1 && split.inner >= real::kMaxLanes) {
    const bool in_float = static_cast<double>(length) <= kFloatIntegers && fits_float(low);
    return {(in_float ? best_in_columns<float> : best_in_columns<double>)(op, low, shape, kernels)};
  }
  const Shape as_rows{split.outer * split.inner, length};
  const auto rows_of = [&](const Operand& x) {
    return Operand{transpose(x.codes, length, split.inner, as_rows), x.zero_point};
  };
  const Operand low_rows = rows_of(low);
  const Operand high_rows = exact ? low_rows : rows_of(high);
  const Reader<double> lows(low_rows, as_rows, kernels);
  const Reader<double> highs(high_rows, as_rows, kernels);

  Tensor indices(DataType::Int64, shape);
  for_ranges(as_rows[0], length, [&](int64_t row, int64_t end) {
    Ranker ranker(op.largest, op.last_index_wins, kernels);
    const Scratch<double> scratch(2 * length);
    for (; row < end; ++row) {
      const double* from = lows.read_dense(row * length, length, scratch.get());
      const double* to = exact ? from : highs.read_dense(row * length, length, &scratch[length]);
      int64_t at = row / split.inner * op.count * split.inner + row % split.inner;
      for (const int64_t index : ranker.rank(from, to, length, op.count)) {
        indices.elements<int64_t>()[at] = index;
        at += split.inner;
      }
    }
    return true;
  });
  return with_close_calls(std::move(indices));
}

Tensor top_values(const op::TopK& op, const Operand& x, const Shape& shape,
                  const real::Kernels& kernels) {
  const AxisSplit split = split_at(x.codes.shape(), op.axis);
  Tensor indices = top_indices(op, x, x, shape, kernels).output;
  int64_t* position = indices.elements<int64_t>().data();
  for (int64_t row = 0; row < split.outer * op.count; ++row) {
    const int64_t start = row / op.count * split.length;
    for (int64_t i = 0; i < split.inner; ++i, ++position) {
      *position = (start + *position) * split.inner + i;
    }
  }
  return take(x.codes.reshaped({x.codes.size()}), 0, indices.elements<int64_t>(), shape);
}

std::optional<Decided> pool_indices(const op::Pool& op, const Operand& low, const Operand& high,
                                    const Shape& shape, const real::Kernels& kernels) {
  const Tensor lows = as_doubles(low, kernels);
  const Tensor highs = is_one_operand(low, high) ? lows : as_doubles(high, kernels);
  const auto sizes = std::span(lows.shape()).subspan(2);
  const Shape output_sizes(shape.begin() + 2, shape.end());
  const int64_t planes = shape[0] * shape[1];
  const int64_t plane_size = element_count(sizes);
  const int64_t outputs = element_count(output_sizes);

  Tensor indices(DataType::Int64, shape);
  const bool meaningful = for_ranges(outputs, 16 * planes, [&](int64_t output, int64_t end) {
    std::vector<int64_t> taps;
    for (; output < end; ++output) {
      list_taps(op.window, sizes, coordinates_of(output, output_sizes), taps);
      if (taps.empty()) return false;
      for (int64_t plane = 0; plane < planes; ++plane) {
        const int64_t start = plane * plane_size;
        int64_t best =
            first_maximum(&lows.elements<double>()[start], &highs.elements<double>()[start], taps);
        if (best != kOpen) {
          best = start + (op.kind == op::Pool::MaxIndex ? best : column_major(best, sizes));
        }
        indices.elements<int64_t>()[plane * outputs + output] = best;
      }
    }
    return true;
  });
  if (!meaningful) return std::nullopt;
  return with_close_calls(std::move(indices));
}

}  // namespace exactq::engine::general
