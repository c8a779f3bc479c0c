#include "rewriter/plan/estimate.hpp"

#include <algorithm>
#include <cmath>

namespace exactq::plan {
namespace {

// Coefficients outside these bounds could underflow or overflow in float32.
constexpr double kNegligible = 0x1p-100;
constexpr double kTooLarge = 0x1p100;
// Covers negligible coefficients on 64 operands of 2^52.
constexpr double kAbsoluteSlack = 0x1p-40;
// Past this mean margin, settling close calls costs more than float64 does.
constexpr double kWidestFloat32Margin = 0x1p-11;

// mpq_get_d truncates, and what it gives on overflow depends on the system. Dividing two doubles is
// quicker, and errs by less than 2^-50, which is nothing beside a float32's rounding.
double approximate(const Rational& value, DataType precision) {
  const auto top = static_cast<int64_t>(mpz_sizeinbase(value.get_num_mpz_t(), 2));
  const auto bottom = static_cast<int64_t>(mpz_sizeinbase(value.get_den_mpz_t(), 2));
  if (top - bottom > 200) return 0x1p200;
  if (top - bottom < -200) return 0;
  const double result = precision == DataType::Float32 && bottom < 800
                            ? value.get_num().get_d() / value.get_den().get_d()
                            : value.get_d();
  return std::fabs(result) < kNegligible ? 0 : result;
}

Requantize::Estimate estimate(const Requantize::Channel& channel, const std::vector<Range>& ranges,
                              DataType precision) {
  Requantize::Estimate result{{}, approximate(channel.offset, precision)};
  double terms = 0;
  double largest = 0;
  double others = 0;
  for (size_t i = 0; i < ranges.size(); ++i) {
    result.scales.push_back(approximate(channel.scales[i], precision));
    const double reach = std::fabs(result.scales[i]) *
                         static_cast<double>(std::max<int64_t>(ranges[i].magnitude(), 1));
    terms += reach;
    others += std::min(largest, reach);
    largest = std::max(largest, reach);
  }
  const double offset = std::fabs(result.offset);
  if (offset + terms > kTooLarge) return {std::vector<double>(ranges.size())};

  const bool is_single = precision == DataType::Float32;
  if (is_single) {
    for (double& scale : result.scales) scale = static_cast<float>(scale);
    result.offset = static_cast<float>(result.offset);
  }
  // (1) A term is rounded in its scale (twice over in float64), its conversion and its product,
  //     and then by at most one addition for each operand.
  const double unit = is_single ? 0x1p-24 : 0x1p-53;
  const double relative = unit * static_cast<double>(ranges.size() + (is_single ? 3 : 5)) * 1.001;
  // (2) Only values up to one step beyond the clamp matter.
  const Range unclamped{channel.clamp.low - channel.zero_point,
                        channel.clamp.high - channel.zero_point};
  const double window = static_cast<double>(unclamped.magnitude()) + 1;
  // (3) For those, the largest term is at most the window plus all the other parts.
  const double parts = std::min(offset + terms, window + 2 * (offset + others));
  // (4) An offset that no input can outweigh saturates the estimate as it does the value.
  const bool saturated = offset - terms - 2 * relative * (offset + terms) > window + 1;
  const double margin = (saturated ? 0 : relative * parts) + 2 * kAbsoluteSlack;
  // A multiple of `unit`, so that 1/2 - margin is exact.
  result.margin = std::min(std::ceil(margin / unit) * unit, 0.5);
  return result;
}

double set_estimates(Requantize& requantize, const std::vector<Range>& ranges, DataType precision) {
  requantize.precision = precision;
  double total = 0;
  for (Requantize::Channel& channel : requantize.channels.values) {
    channel.estimate = estimate(channel, ranges, precision);
    total += channel.estimate.margin;
  }
  return total / static_cast<double>(requantize.channels.values.size());
}

}  // namespace

void fill_estimates(Requantize& requantize, const std::vector<Range>& ranges) {
  const auto is_int32 = [](Range range) { return range_of(DataType::Int32).contains(range); };
  const auto has_short_codes = [](const Requantize::Channel& channel) {
    return channel.clamp.magnitude() < (1 << 20);
  };
  if (!std::ranges::all_of(ranges, is_int32) ||
      !std::ranges::all_of(requantize.channels.values, has_short_codes) ||
      set_estimates(requantize, ranges, DataType::Float32) > kWidestFloat32Margin) {
    set_estimates(requantize, ranges, DataType::Float64);
  }
}

}  // namespace exactq::plan
