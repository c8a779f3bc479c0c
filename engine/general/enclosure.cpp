#include "engine/general/enclosure.hpp"

#include <cmath>
#include <limits>

#include "engine/general/movement.hpp"
#include "engine/general/products.hpp"
#include "engine/general/reduce.hpp"
#include "engine/parallel.hpp"

namespace exactq::engine::general {
namespace {

constexpr double kLargest = std::numeric_limits<double>::max();

// GMP truncates toward zero, within the range of normal doubles.
real::Bounds<double> doubles_around(const Rational& number) {
  constexpr double kTiny = 0x1p-1000;
  const double truncated = std::clamp(number.get_d(), -kLargest, kLargest);
  if (number == truncated) return {truncated, truncated};
  const double inner = std::fabs(truncated) < kTiny ? 0 : std::fabs(truncated);
  const double outer = std::nextafter(std::max(inner, kTiny), INFINITY);
  return number < 0 ? real::Bounds<double>{-outer, -inner} : real::Bounds<double>{inner, outer};
}

// fold(end, folding) gives an optional Tensor.
template <class Function>
std::optional<Enclosure> fold_both_ends(real::Fold kind, const Enclosure& x,
                                        const real::Kernels& kernels, Function fold) {
  const bool sums = kind == real::Fold::Sum;
  const auto low = fold(x.low, {sums ? real::Fold::SumDown : kind, false, kernels});
  if (!low) return std::nullopt;
  if (!sums && is_exact(x)) return Enclosure{{*low}, {*low}};
  const Enclosure result{{*low},
                         {*fold(x.high, {sums ? real::Fold::SumUp : kind, false, kernels})}};
  if (!sums) return result;
  // A term that may be infinite makes that end of its sum infinite, or NaN.
  const auto lows = result.low.codes.elements<double>();
  const auto highs = result.high.codes.elements<double>();
  for (size_t i = 0; i < lows.size(); ++i) {
    if (std::isnan(lows[i] + highs[i])) return std::nullopt;
  }
  return result;
}

struct BallTensors {
  Operand center;
  Operand radius;
  Operand magnitude;
};

std::optional<BallTensors> split(const Enclosure& x, const real::Kernels& kernels) {
  constexpr int64_t kChunk = 512;
  const Shape& shape = x.low.codes.shape();
  const auto fresh = [&] { return Operand{Tensor(DataType::Float64, shape)}; };
  BallTensors balls{fresh(), fresh(), fresh()};
  const Reader<double> lows(x.low, shape, kernels);
  const Reader<double> highs(x.high, shape, kernels);
  const bool in_range = for_ranges(x.low.codes.size(), 2, [&](int64_t begin, int64_t end) {
    for (; begin < end; begin += kChunk) {
      const int64_t count = std::min(kChunk, end - begin);
      const auto at = [&](Operand& part) { return &part.codes.elements<double>()[begin]; };
      const real::Balls out{at(balls.center), at(balls.radius), at(balls.magnitude)};
      const real::Intervals in{lows.read(begin, count, out.center),
                               highs.read(begin, count, out.radius)};
      if (!kernels.intervals.split(in, out, count)) return false;
    }
    return true;
  });
  return in_range ? std::optional(balls) : std::nullopt;
}

bool is_zero(const Operand& x, const real::Kernels& kernels) {
  return extremes(x, kernels).high == 0;
}

// Of x^y over the corners of the two intervals.
real::Bounds<double> corner_powers(real::Bounds<double> x, real::Bounds<double> y) {
  real::Bounds<double> hull{INFINITY, -INFINITY};
  const auto include = [&](double base, double exponent) {
    // The C library's pow is assumed to be within 2^-46, or 2^-1000 where it underflows.
    const double estimate = std::clamp(std::pow(base, exponent), -kLargest, kLargest);
    const bool is_trivial = base == 0 || std::fabs(base) == 1 || exponent == 0 || exponent == 1;
    const double error = is_trivial ? 0 : std::fabs(estimate) * 0x1p-45 + 0x1p-1000;
    const bool is_negative = std::signbit(estimate);
    hull.low = std::min(hull.low, is_negative ? estimate - error : std::max(0.0, estimate - error));
    hull.high =
        std::max(hull.high, is_negative ? std::min(0.0, estimate + error) : estimate + error);
  };
  include(x.low, y.low);
  if (x.low != x.high) include(x.high, y.low);
  if (y.low != y.high) {
    include(x.low, y.high);
    include(x.high, y.high);
  }
  if (x.low < 0 && x.high > 0) include(0, y.low);
  return hull;
}

}  // namespace

std::optional<Enclosure> enclose(const Operand& exact, const real::Kernels& kernels) {
  const DataType type = exact.codes.type();
  if (exact.codes.size() == 0 || (is_float(type) && bit_width(type) < 16)) return std::nullopt;
  if (is_float(type) || bit_width(type) == 64) {
    const auto [low, high] = extremes({exact.codes}, kernels);
    if (std::isnan(low) || (is_integer(type) && std::max(-low, high) >= kDoubleIntegers)) {
      return std::nullopt;
    }
  }
  return Enclosure{exact, exact};
}

Enclosure enclose(const Array<Rational>& numbers) {
  Tensor lows(DataType::Float64, numbers.shape);
  Tensor highs(DataType::Float64, numbers.shape);
  for (int64_t i = 0; i < lows.size(); ++i) {
    const auto [low, high] = doubles_around(numbers.values[i]);
    lows.elements<double>()[i] = low;
    highs.elements<double>()[i] = high;
  }
  return {{lows}, {lows == highs ? lows : highs}};
}

Enclosure allocate_enclosure(const Shape& shape, const Resources& resources) {
  const auto end = [&] { return Operand{resources.allocate(DataType::Float64, shape)}; };
  return {end(), end()};
}

WideTensor allocate_wide(const Shape& shape, const Resources& resources) {
  const auto part = [&] { return Operand{resources.allocate(DataType::Float64, shape)}; };
  return {part(), part(), part()};
}

real::WideBuffer wide_buffer(WideTensor& x, int64_t first) {
  return {doubles_of(x.head) + first, doubles_of(x.tail) + first, doubles_of(x.radius) + first};
}

void copy_wide(const real::WideValues& from, real::WideBuffer to, int64_t count) {
  const auto copy = [&](real::Values<double> part, double* out) {
    if (part.repeats) {
      std::fill_n(out, count, double{*part.data});
    } else if (part.data != out) {
      std::copy_n(part.data, count, out);
    }
  };
  copy(from.head, to.head);
  copy(from.tail, to.tail);
  copy(from.radius, to.radius);
}

Enclosure enclose_move(const op::Move& op, const Enclosure& x, const Enclosure& fill,
                       const Shape& shape, const real::Kernels& kernels) {
  if (!has_fill(op)) {
    return on_both_ends(x, [&](const Operand& end) {
      return Operand{move(op, end.codes, {}, shape), end.zero_point};
    });
  }
  const auto moved = [&](const Operand& end, const Operand& fill_end) {
    return Operand{move(op, as_doubles(end, kernels), as_doubles(fill_end, kernels), shape)};
  };
  const Operand low = moved(x.low, fill.low);
  return {low, is_exact(x) && is_exact(fill) ? low : moved(x.high, fill.high)};
}

Enclosure enclose_concat(const op::Concat& op, const std::vector<Enclosure>& parts,
                         const Shape& shape, const real::Kernels& kernels) {
  const auto joined = [&](Operand Enclosure::* end) {
    std::vector<Tensor> ends;
    ends.reserve(parts.size());
    for (const Enclosure& part : parts) ends.push_back(as_doubles(part.*end, kernels));
    return Operand{concat(ends, op.axis, shape)};
  };
  const Operand low = joined(&Enclosure::low);
  return {low, std::ranges::all_of(parts, is_exact) ? low : joined(&Enclosure::high)};
}

std::optional<Enclosure> enclose_gather(const op::Gather& op, const Enclosure& x,
                                        const Operand& indices, const Shape& shape,
                                        const real::Kernels& kernels) {
  const std::vector<int64_t> positions = recode(indices, DataType::Int64, 0, kernels).integers();
  const Enclosure result = on_both_ends(x, [&](const Operand& end) {
    return Operand{gather(end.codes, op.axis, positions, shape).value_or(Tensor()), end.zero_point};
  });
  return result.low.codes ? std::optional(result) : std::nullopt;
}

std::optional<Enclosure> enclose_reduce(real::Fold kind, const Enclosure& x,
                                        const std::vector<int>& axes,
                                        const real::Kernels& kernels) {
  return fold_both_ends(kind, x, kernels, [&](const Operand& end, const Folding& folding) {
    return std::optional(reduce(end, axes, folding));
  });
}

std::optional<Enclosure> enclose_pool(real::Fold kind, const Enclosure& x, const op::Window& window,
                                      const Shape& shape, const real::Kernels& kernels) {
  return fold_both_ends(kind, x, kernels, [&](const Operand& end, const Folding& folding) {
    return pool(end, window, shape, folding);
  });
}

// Write each factor as a center c, a radius r and a magnitude m, and let a sum have at most n
// terms. The limits of Balls rule out underflow and overflow. u is 2^-53, and n * u < 2^-12.
// (1) An exact term is within m_a * r_b + r_a * m_b of c_a * c_b.
// (2) The computed sum of the c_a * c_b is within 1.001 * n * u * sum(m_a * m_b) of the exact one.
// (3) So the error is at most sum(m_a * (r_b + g * m_b)) + sum(r_a * m_b), with g = 1.001 * n * u.
// (4) Those terms are not negative, so computing them loses a factor of less than 1 + 2^-11.
std::optional<Enclosure> enclose_product(const Operator& op, const Enclosure& a, const Enclosure& b,
                                         const Shape& shape, const real::Kernels& kernels) {
  auto left = split(a, kernels);
  auto right = split(b, kernels);
  if (!left || !right) return std::nullopt;
  const auto* conv = std::get_if<op::Conv>(&op);
  const auto product = [&](const Operand& x, const Operand& y) {
    Operand result{Tensor(DataType::Float64, shape)};
    conv != nullptr ? multiply(*conv, x, y, result, kernels)
                    : multiply(op::MatMul{}, x, y, result, kernels);
    return result;
  };
  const int64_t terms =
      conv != nullptr ? b.low.codes.size() / shape[1] : a.low.codes.shape().back();

  const double growth = 1.001 * static_cast<double>(terms) * 0x1p-53;
  const auto slack = right->radius.codes.elements<double>();
  const auto magnitudes = right->magnitude.codes.elements<double>();
  for (size_t i = 0; i < slack.size(); ++i) slack[i] += growth * magnitudes[i];

  Enclosure result{product(left->center, right->center), product(left->magnitude, right->radius)};
  double* const centers = result.low.codes.elements<double>().data();
  double* const errors = result.high.codes.elements<double>().data();
  const int64_t size = result.low.codes.size();
  if (!is_zero(left->radius, kernels)) {
    const Tensor more = product(left->radius, right->magnitude).codes;
    kernels.doubles.binary(real::Binary::Add, {errors}, {more.elements<double>().data()}, errors,
                           size);
  }
  const real::Bounds<double> spread{-1 - 0x1p-10, 1 + 0x1p-10};
  constexpr int64_t kChunk = 512;
  double below[kChunk];
  for (int64_t at = 0; at < size; at += kChunk) {
    const int64_t count = std::min(kChunk, size - at);
    const real::IntervalBuffer out{centers + at, errors + at};
    kernels.doubles.binary(real::Binary::Mul, {out.high}, {&spread.low, true}, below, count);
    kernels.doubles.binary(real::Binary::Mul, {out.high}, {&spread.high, true}, out.high, count);
    kernels.intervals.binary(real::Binary::Add, {{out.low}, {out.low}}, {{below}, {out.high}}, out,
                             count);
  }
  return result;
}

// x^y is monotone in y, and in x on either side of 0, so its extremes are at the corners or at 0.
bool enclose_power(real::Intervals base, real::Intervals exponent, real::IntervalBuffer out,
                   int64_t count) {
  const auto at = [](real::Intervals x, int64_t i) {
    return real::Bounds<double>{x.low.data[x.low.repeats ? 0 : i],
                                x.high.data[x.high.repeats ? 0 : i]};
  };
  for (int64_t i = 0; i < count; ++i) {
    const real::Bounds<double> x = at(base, i);
    const real::Bounds<double> y = at(exponent, i);
    const bool is_whole = y.low == y.high && y.low == std::floor(y.low);
    if (std::isinf(std::max({-x.low, x.high, -y.low, y.high})) || (x.low < 0 && !is_whole) ||
        (x.low <= 0 && x.high >= 0 && y.low < 0)) {
      return false;
    }
    const real::Bounds<double> power = corner_powers(x, y);
    out.low[i] = power.low;
    out.high[i] = power.high;
  }
  return true;
}

}  // namespace exactq::engine::general
