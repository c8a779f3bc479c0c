#include "prover/estimate.hpp"

#include <algorithm>
#include <cmath>

namespace exactq::prover {
namespace {

using Channel = plan::Requantize::Channel;

// The bounds below add and multiply at most a few hundred doubles that are not negative, each
// within 2^-52. This factor covers that, and the second-order terms of a float32 estimate.
constexpr double kOutward = 1 + 0x1p-14;
// With parts this small nothing overflows, and underflow costs less than kUnderflow in all.
constexpr double kLargestPart = 0x1p110;
constexpr double kUnderflow = 0x1p-90;
constexpr size_t kMostOperands = 256;

// An upper bound on |estimate - exact|, if the estimate is a value of the precision.
std::optional<double> coefficient_error(double estimate, const Rational& exact,
                                        DataType precision) {
  if (!(std::fabs(estimate) < kLargestPart) || abs(exact) >= kLargestPart) return std::nullopt;
  if (precision == DataType::Float32 && static_cast<float>(estimate) != estimate)
    return std::nullopt;
  const double truncated = exact.get_d();
  return std::fabs(estimate - truncated) + std::fabs(truncated) * 0x1p-52 + 0x1p-1000;
}

Range before_zero_point(const Channel& channel) {
  return {channel.clamp.low - channel.zero_point, channel.clamp.high - channel.zero_point};
}

template <class Float>
std::optional<int64_t> estimated_in(const Channel& channel, const std::vector<int64_t>& operands) {
  auto value = static_cast<Float>(channel.estimate.offset);
  for (size_t i = 0; i < operands.size(); ++i) {
    value = std::fma(static_cast<Float>(operands[i]),
                     static_cast<Float>(channel.estimate.scales[i]), value);
  }
  const Range clamp = before_zero_point(channel);
  value = std::clamp(value, static_cast<Float>(clamp.low), static_cast<Float>(clamp.high));
  const Float nearest = std::nearbyint(value);
  if (!(std::fabs(value - nearest) < 0.5 - channel.estimate.margin)) return std::nullopt;
  return static_cast<int64_t>(nearest) + channel.zero_point;
}

}  // namespace

bool margin_holds(const Channel& channel, DataType precision, const std::vector<Range>& ranges) {
  const plan::Requantize::Estimate& estimate = channel.estimate;
  if (estimate.margin >= 0.5) return true;
  const double unit = precision == DataType::Float32 ? 0x1p-24 : 0x1p-53;
  const auto window = static_cast<double>(before_zero_point(channel).magnitude() + 1);
  // The clamp's ends, and the threshold 1/2 - margin, must be values of the precision.
  if (window * unit > 1 || std::fmod(estimate.margin, unit) != 0 || ranges.size() > kMostOperands)
    return false;

  // (1) An operand is rounded when it is converted and when it is multiplied, and any part by at
  //     most one addition for each operand.
  const double roundings = unit * static_cast<double>(ranges.size() + 2);
  // (2) So a part c * a is off by at most |a| * weight(c), its coefficient's error included.
  const auto weight = [&](double rounded, const Rational& exact) -> double {
    const std::optional<double> error = coefficient_error(rounded, exact, precision);
    return error ? *error + roundings * std::fabs(rounded) : INFINITY;
  };
  double error = weight(estimate.offset, channel.offset) + kUnderflow;
  if (std::isinf(error)) return false;
  const double offset = std::fabs(channel.offset.get_d());
  double reach = 0;
  size_t largest = 0;
  std::vector<double> parts;
  std::vector<double> errors;
  for (size_t i = 0; i < ranges.size(); ++i) {
    const auto magnitude = static_cast<double>(std::max<int64_t>(ranges[i].magnitude(), 1));
    errors.push_back(weight(estimate.scales[i], channel.scales[i]) * magnitude);
    if (std::isinf(errors[i])) return false;
    parts.push_back(std::fabs(channel.scales[i].get_d()) * magnitude);
    reach += parts[i];
    if (parts[i] > parts[largest]) largest = i;
  }
  if (reach > kLargestPart) return false;
  double others = offset;
  for (size_t i = 0; i < ranges.size(); ++i) {
    if (i == largest) continue;
    others += parts[i];
    error += errors[i];
  }
  const double whole_error = (error + (ranges.empty() ? 0 : errors[largest])) * kOutward;
  if (whole_error <= estimate.margin) return true;
  // (3) If the offset outweighs all else, the value and its estimate always saturate alike.
  if (offset * (1 - 0x1p-50) > (reach * (1 + 0x1p-40) + whole_error + window) * (1 + 0x1p-50))
    return true;
  // (4) The largest part is at most |v| plus the others, so the error grows with |v| at a slope
  //     below 1. A value beyond the window then has its estimate beyond the clamp, and only
  //     |v| <= window matters.
  if (ranges.empty()) return false;
  const double slope = errors[largest] / parts[largest];
  return slope < 0.5 && (error + slope * (window + others)) * kOutward <= estimate.margin;
}

std::optional<int64_t> estimated_code(const Channel& channel, DataType precision,
                                      const std::vector<int64_t>& operands) {
  return precision == DataType::Float32 ? estimated_in<float>(channel, operands)
                                        : estimated_in<double>(channel, operands);
}

}  // namespace exactq::prover
