// Radii are themselves rounded to nearest, a few times in each of at most a few dozen steps.
// quantize() makes up for all of that at once. A radius that is not finite never becomes finite.
#include "oracle/filters/strips.hpp"

#include <algorithm>
#include <array>

#include "oracle/ops/movement.hpp"
#include "oracle/ops/quantize.hpp"

namespace exactq::oracle {
namespace {

class Strip {
 public:
  Estimates first(int64_t count) { return {middles_.data(), radii_.data(), count}; }

 private:
  std::array<double, StripEstimator::kLength> middles_;
  std::array<double, StripEstimator::kLength> radii_;
};

// Calls visit(first, length, scale and zero point) for each run of elements that share those.
template <class Visit>
void for_each_run(Parameters parameters, int64_t begin, int64_t count, Visit visit) {
  for (int64_t first = 0; first < count;) {
    const Parameters::Pair pair = parameters.of(begin + first);
    const int64_t length = std::min(count - first, parameters.run_end() - (begin + first));
    visit(first, length, pair);
    first += length;
  }
}

// Calls read(index, part) for each run of consecutive indices that the map gives.
template <class Read>
void read_runs(const IndexMap& map, int64_t begin, Estimates x, Read read) {
  for (int64_t first = 0; first < x.count;) {
    const IndexMap::Run run = map.run_from(begin + first);
    const Estimates part = x.part(first, std::min(x.count - first, run.length));
    read(map(begin + first), run.stride == 0 ? part.part(0, 1) : part);
    if (run.stride == 0) {
      std::fill_n(part.middles, part.count, double{part.middles[0]});
      std::fill_n(part.radii, part.count, double{part.radii[0]});
    }
    first += part.count;
  }
}

// y = y + sign * x.
void add(Estimates y, Estimates x, double sign = 1) {
  for (int64_t k = 0; k < y.count; ++k)
    y.set_rounded(k, y.middles[k] + sign * x.middles[k], y.radii[k] + x.radii[k]);
}

void scale(Estimates y, double factor) {
  for (int64_t k = 0; k < y.count; ++k)
    y.set_rounded(k, y.middles[k] * factor, y.radii[k] * std::fabs(factor));
}

// With radii r and s, a product is within |a| s + r (|b| + s) of a b.
void multiply_by(Estimates y, Estimates x) {
  for (int64_t k = 0; k < y.count; ++k) {
    const double a = y.middles[k];
    const double b = x.middles[k];
    y.set_rounded(k, a * b, std::fabs(a) * x.radii[k] + y.radii[k] * (std::fabs(b) + x.radii[k]));
  }
}

// Neither a maximum nor a minimum moves further than its operands do.
template <class Choose>
void choose_with(Estimates y, Estimates x, Choose choose) {
  for (int64_t k = 0; k < y.count; ++k) {
    y.middles[k] = choose(y.middles[k], x.middles[k]);
    y.radii[k] += x.radii[k];
  }
}

// (1) The reciprocal and the product are rounded once each.
// (2) Clamping moves the estimate no further from the clamped quotient.
// (3) The distance to the nearest integer is exact, and rounding cannot take a sum below 1/2.
void round_to_codes(Estimates x, Parameters::Pair parameters, Range range, double* codes) {
  constexpr double kSlack = 1 + 0x1p-40;
  const double reciprocal = 1 / parameters.scale;
  const double low = static_cast<double>(range.low) - parameters.zero_point;
  const double high = static_cast<double>(range.high) - parameters.zero_point;
  for (int64_t k = 0; k < x.count; ++k) {
    constexpr double kNoRoomForAFraction = 0x1.8p52;
    const double quotient = x.middles[k] * reciprocal;
    const double radius =
        x.radii[k] * std::fabs(reciprocal) * kSlack + std::fabs(quotient) * 0x1p-50;
    const double within = std::min(std::max(quotient, low), high);
    const double nearest = (within + kNoRoomForAFraction) - kNoRoomForAFraction;
    codes[k] = std::fabs(within - nearest) + radius < 0.5 ? nearest + parameters.zero_point : NAN;
  }
}

}  // namespace

bool StripEstimator::suits(const Schedule& schedule) {
  const Site last = schedule.site(schedule.output_step());
  return last.as<op::Quantize>() && last.input(0).real && is_integer(last.output().type);
}

void StripEstimator::quantize(int64_t begin, std::span<double> codes) {
  const Site site = schedule_.site(schedule_.output_step());
  const Range range = range_of(site.output().type);
  Strip strip;
  const Estimates x = strip.first(std::ssize(codes));
  read(schedule_.output_step(), 0, begin, x);
  for_each_run(Parameters(site, site.as<op::Quantize>()->granularity), begin, x.count,
               [&](int64_t first, int64_t length, Parameters::Pair parameters) {
                 round_to_codes(x.part(first, length), parameters, range, &codes[first]);
               });
}

bool StripEstimator::compute(int step, int64_t begin, Estimates y) {
  const Site site = schedule_.site(step);
  if (site.as<op::Dequantize>()) return dequantize(step, begin, y);
  if (sweeps_[step].product.has_code_sums()) return multiply(step, begin, y);
  if (const auto* unary = site.as<op::Unary>()) return activate(step, *unary, begin, y);
  if (const auto* binary = site.as<op::Binary>()) return combine(step, binary->kind, begin, y);
  if (const auto* affine = site.as<op::Affine>()) return sum(step, *affine, begin, y);
  if (const auto* concat = site.as<op::Concat>()) return join(step, *concat, begin, y);
  if (const auto* batch = site.as<op::BatchNormalize>()) return normalize(step, *batch, begin, y);
  if (!site.as<op::Reshape>() && !site.as<op::Clip>()) return false;
  read(step, 0, begin, y);
  if (site.as<op::Clip>()) {
    Strip strip;
    const Estimates bound = strip.first(y.count);
    read_broadcast(step, 1, begin, bound);
    choose_with(y, bound, [](double a, double b) { return std::max(a, b); });
    read_broadcast(step, 2, begin, bound);
    choose_with(y, bound, [](double a, double b) { return std::min(a, b); });
  }
  return true;
}

bool StripEstimator::dequantize(int step, int64_t begin, Estimates y) {
  const Site site = schedule_.site(step);
  const Tensor& codes = site.tensor(0);
  if (!is_integer(codes.type())) return false;
  with_storage_type(codes.type(), [&]<class Code>(Code) {
    for_each_run(Parameters(site, site.as<op::Dequantize>()->granularity), begin, y.count,
                 [&](int64_t first, int64_t length, Parameters::Pair parameters) {
                   const Code* from = &codes.elements<Code>()[begin + first];
                   const Estimates run = y.part(first, length);
                   for (int64_t k = 0; k < length; ++k) {
                     const double steps = static_cast<double>(from[k]) - parameters.zero_point;
                     run.set_rounded(k, steps * parameters.scale);
                   }
                 });
  });
  return true;
}

bool StripEstimator::multiply(int step, int64_t begin, Estimates y) {
  const Site site = schedule_.site(step);
  const auto* gemm = site.as<op::Gemm>();
  sweeps_[step].product.estimate_code_sums(begin, y);
  if (gemm != nullptr) scale(y, gemm->alpha);
  if (site.input_count() < 3) return true;
  Strip strip;
  const Estimates addend = strip.first(y.count);
  if (gemm != nullptr) {
    read_broadcast(step, 2, begin, addend);
    scale(addend, gemm->beta);
  } else {
    const auto [images, channels, positions] = split_at(site.output().shape, 1);
    read_mapped(step, 2, IndexMap::broadcast({channels, 1}, {images, channels, positions}), begin,
                addend);
  }
  add(y, addend);
  return true;
}

bool StripEstimator::activate(int step, const op::Unary& op, int64_t begin, Estimates y) {
  if (op.kind != op::Unary::Relu && op.kind != op::Unary::LeakyRelu) return false;
  read(step, 0, begin, y);
  if (op.kind == op::Unary::Relu) {
    for (int64_t k = 0; k < y.count; ++k) y.middles[k] = std::max(y.middles[k], 0.0);
    return true;
  }
  const double steepest = std::max<double>(std::fabs(op.alpha), 1);
  for (int64_t k = 0; k < y.count; ++k) {
    const double x = y.middles[k];
    y.set_rounded(k, std::max(x, 0.0) + op.alpha * std::min(x, 0.0), y.radii[k] * steepest);
  }
  return true;
}

bool StripEstimator::combine(int step, op::Binary::Kind kind, int64_t begin, Estimates y) {
  using enum op::Binary::Kind;
  if (kind != Add && kind != Sub && kind != Mul) return false;
  Strip strip;
  const Estimates x = strip.first(y.count);
  read_broadcast(step, 0, begin, y);
  read_broadcast(step, 1, begin, x);
  if (kind == Mul) {
    multiply_by(y, x);
  } else {
    add(y, x, kind == Sub ? -1 : 1);
  }
  return true;
}

bool StripEstimator::join(int step, const op::Concat& op, int64_t begin, Estimates y) {
  const Site site = schedule_.site(step);
  const auto origin_of = origins(op, site);
  for (int64_t first = 0; first < y.count;) {
    const auto [operand, index] = origin_of(begin + first);
    const int64_t width = element_count(std::span(site.shape(operand)).subspan(op.axis));
    const Estimates part = y.part(first, std::min(y.count - first, width - index % width));
    read(step, operand, index, part);
    first += part.count;
  }
  return true;
}

bool StripEstimator::normalize(int step, const op::BatchNormalize& op, int64_t begin, Estimates y) {
  enum Operand : uint8_t { Data, Gain, Bias, Mean, Variance };
  const Site site = schedule_.site(step);
  Strip strip;
  const Estimates x = strip.first(y.count);
  read_broadcast(step, Data, begin, y);
  read_broadcast(step, Mean, begin, x);
  add(y, x, -1);
  const Shape channels = broadcast(site.shape(Gain), site.shape(Variance)).value();
  const auto factor = [&](int64_t channel) {
    const auto at = [&](int k) {
      return values_.operand(step, k).at(broadcast_index(channel, site.shape(k), channels));
    };
    return at(Gain) / sqrt(at(Variance) + Interval(op.epsilon));
  };
  read_coefficients(step, 0, channels, factor, begin, x);
  multiply_by(y, x);
  read_broadcast(step, Bias, begin, x);
  add(y, x);
  return true;
}

bool StripEstimator::sum(int step, const op::Affine& op, int64_t begin, Estimates y) {
  const auto read_rationals = [&](int number, const Array<Rational>& array, Estimates to) {
    const auto value = [&](int64_t index) { return Interval::of(array.values[index]); };
    read_coefficients(step, number, array.shape, value, begin, to);
  };
  read_rationals(-1, op.offset, y);
  std::array<Strip, 2> strips;
  const Estimates x = strips[0].first(y.count);
  const Estimates scales = strips[1].first(y.count);
  for (int k = 0; k < std::ssize(op.scales); ++k) {
    read_broadcast(step, k, begin, x);
    read_rationals(k, op.scales[k], scales);
    multiply_by(x, scales);
    add(y, x);
  }
  return true;
}

template <class Compute>
void StripEstimator::read_coefficients(int step, int number, const Shape& shape, Compute compute,
                                       int64_t begin, Estimates x) {
  std::vector<Interval>& list = coefficients_[{step, number}];
  while (std::ssize(list) < element_count(shape)) list.push_back(compute(std::ssize(list)));
  const IndexMap map = IndexMap::broadcast(shape, schedule_.site(step).output().shape);
  read_runs(map, begin, x, [&](int64_t index, Estimates part) {
    for (int64_t k = 0; k < part.count; ++k) part.set(k, list[index + k]);
  });
}

void StripEstimator::read(int step, int operand, int64_t begin, Estimates x) {
  const Value& value = schedule_.site(step).input(operand);
  if (value.real && x.count > 1) {
    const int producer = schedule_.step_of(value);
    if (!schedule_[producer].is_kept && compute(producer, begin, x)) return;
  }
  Source<Interval>& source = values_.operand(step, operand);
  for (int64_t k = 0; k < x.count; ++k) x.set(k, source.at(begin + k));
}

void StripEstimator::read_mapped(int step, int operand, const IndexMap& map, int64_t begin,
                                 Estimates x) {
  read_runs(map, begin, x,
            [&](int64_t index, Estimates part) { read(step, operand, index, part); });
}

void StripEstimator::read_broadcast(int step, int operand, int64_t begin, Estimates x) {
  const Site site = schedule_.site(step);
  read_mapped(step, operand, IndexMap::broadcast(site.shape(operand), site.output().shape), begin,
              x);
}

}  // namespace exactq::oracle
