#include "engine/fitting.hpp"

#include <bit>
#include <cmath>
#include <numeric>

#include "engine/dims.hpp"
#include "engine/parallel.hpp"

// A channel's code is a rising step function of its sum, and so is the kernel's. They are equal for
// all sums if they step at the same ones, and there are at most 255 of those.
//
// From 2^23 to 2^24 the floats are the integers, in the order of their bits. So with the right
// addend, the bits of a sum are the float `anchor + sum`, and the kernel rounds the line
// scale * (anchor + sum) + whole to an integer. The whole number cannot place this line finely, but
// the anchor can: as it runs through millions of integers, scale * anchor takes every fraction.
namespace exactq::engine {
namespace {

constexpr int64_t kFirstAnchor = int64_t{1} << 23;
constexpr int64_t kFirstAnchorBits = std::bit_cast<int32_t>(float{kFirstAnchor});
// A float near this has no fraction, and its low bits are the difference.
constexpr double kRounder = 0x1.8p23;

// Within these limits the lines below are exact in float64: they are multiples of 2^-38 below 2^15.
constexpr double kSmallestScale = 0x1p-14;
constexpr double kLargestScale = 0.5;
constexpr double kLargestOffset = 0x1p13;
constexpr int64_t kLargestSum = int64_t{1} << 26;

struct Line {
  int32_t addend;
  float scale;
  float offset;
};

// The least x with low <= step * x mod modulus <= high, by Euclid's descent.
std::optional<int64_t> first_multiple_in(Range target, int64_t step, int64_t modulus) {
  if (target.low == 0) return 0;
  if (step == 0) return std::nullopt;
  const int64_t direct = ceil_divide(target.low, step);
  if (direct * step <= target.high) return direct;
  const std::optional<int64_t> laps = first_multiple_in(
      {step - target.high % step, step - target.low % step}, modulus % step, step);
  if (!laps) return std::nullopt;
  return ceil_divide(target.low + modulus * *laps, step);
}

class ChannelFitter {
 public:
  ChannelFitter(const kernels::Kernels& kernels, kernels::ByteRange range, int64_t magnitude)
      : kernels_(kernels), range_(range), magnitude_(magnitude) {}

  std::optional<Line> fit(const plan::Requantize::Channel& channel) const {
    const double scale = channel.scales.front().get_d();
    const double offset = channel.offset.get_d();
    if (magnitude_ > kLargestSum) return std::nullopt;
    if (const std::optional<double> code = only_code(scale, offset + range_.zero_point)) {
      return Line{kFirstAnchorBits, 0, static_cast<float>(kRounder + *code)};
    }
    if (scale < kSmallestScale || scale > kLargestScale || std::abs(offset) > kLargestOffset) {
      return std::nullopt;
    }
    const auto nearest = std::bit_cast<int32_t>(static_cast<float>(scale));
    const int32_t toward = static_cast<float>(scale) < scale ? 1 : -1;
    for (const int32_t distance : {0, 1, -1, 2}) {
      const auto slope = std::bit_cast<float>(nearest + distance * toward);
      const auto steps = survey(scale, offset + range_.zero_point, slope);
      if (!steps) break;
      if (const auto line = line_with(slope, *steps)) return line;
    }
    return std::nullopt;
  }

 private:
  // Trained networks have channels whose weights have died away.
  std::optional<double> only_code(double scale, double offset) const {
    const double reach = std::abs(scale) * static_cast<double>(magnitude_);
    const double doubt = (reach + std::abs(offset) + 2 * range_.zero_point + 1) * 0x1p-48;
    const auto code = [&](double value) {
      return std::clamp<double>(std::floor(value + 0.5), range_.low, range_.high);
    };
    const double lowest = code(offset - reach - doubt);
    return lowest == code(offset + reach + doubt) ? std::optional(lowest) : std::nullopt;
  }

  // A step is the least sum beyond a tie. Nothing if one may lie on its tie.
  std::optional<kernels::StepSurvey> survey(double scale, double offset, float slope) const {
    const double inverse = 1 / scale;
    const double doubt = (std::abs(offset) + 2 * range_.zero_point + 256) * inverse * 0x1p-48;
    const double first_tie = range_.low + 0.5;
    const kernels::StepSurvey steps = kernels_.survey_steps(
        {range_.high - range_.low, first_tie - offset, inverse, first_tie, slope});
    return steps.farthest < 0.5 - doubt ? std::optional(steps) : std::nullopt;
  }

  std::optional<Line> line_with(float scale, const kernels::StepSurvey& steps) const {
    // scale * sum + intercept is below each tie before its step, and above it from there on.
    const double lowest = steps.most_intercept;
    const double highest = steps.least_intercept + scale;
    const std::optional<int64_t> anchor = anchor_for(scale, steps, lowest, highest);
    if (!anchor) return std::nullopt;
    const double product = scale * static_cast<double>(*anchor);
    const double whole = std::floor(highest - product);
    const int64_t addend = kFirstAnchorBits + *anchor - kFirstAnchor;
    // Past the steps the line may bend, but it goes on rising, and must stay within 16 bits.
    const auto stays_short = [&](int64_t sum) {
      const double value = std::bit_cast<float>(static_cast<int32_t>(addend + sum));
      return std::abs(value * scale + whole) < INT16_MAX - 1;
    };
    if (lowest < product + whole && product + whole < highest && stays_short(-magnitude_) &&
        stays_short(magnitude_)) {
      return Line{static_cast<int32_t>(addend), scale, static_cast<float>(kRounder + whole)};
    }
    return std::nullopt;
  }

  // One that keeps all steps among the whole floats, and for which scale * anchor differs by a
  // whole number from some intercept between the two.
  static std::optional<int64_t> anchor_for(float scale, const kernels::StepSurvey& steps,
                                           double lowest, double highest) {
    const int64_t modulus = int64_t{1} << (23 - std::ilogb(scale));
    const auto in_units = [&](double value) {
      return static_cast<int64_t>(value * static_cast<double>(modulus));
    };
    const int64_t width = in_units(highest) - in_units(lowest) - 2;
    if (width < 0) return std::nullopt;
    const int64_t first = kFirstAnchor + 1 - static_cast<int64_t>(steps.first_step);
    const int64_t missing = (in_units(lowest) + 1 - first * in_units(scale)) & (modulus - 1);
    const std::optional<int64_t> further =
        missing + width >= modulus
            ? 0
            : first_multiple_in({missing, missing + width}, in_units(scale), modulus);
    if (!further || first + *further + static_cast<int64_t>(steps.last_step) > 2 * kFirstAnchor) {
      return std::nullopt;
    }
    return first + *further;
  }

  const kernels::Kernels& kernels_;
  kernels::ByteRange range_;
  int64_t magnitude_;
};

}  // namespace

FitTable::FitTable(const kernels::Kernels& kernels, const plan::Requantize& requantize,
                   const kernels::ByteRounding& rounding, int64_t magnitude)
    : addends_(requantize.channels.values.size() + kernels::kSlack),
      scales_(addends_.size()),
      offsets_(addends_.size()),
      misfits_before_(requantize.channels.values.size() + 1) {
  const auto& channels = requantize.channels.values;
  constexpr double kNanosecondsPerChannel = 200;
  const int64_t count = std::ssize(channels);
  parallel_for(count, threads_for(kNanosecondsPerChannel * static_cast<double>(count)),
               [&](int64_t begin, int64_t end) {
                 const ChannelFitter fitter(kernels, rounding.range, magnitude);
                 for (int64_t i = begin; i < end; ++i) {
                   // With no estimate at all, the rounding's range may not be this channel's.
                   const bool has_estimate = rounding.windows[i] < kernels::kFixedOne - 1;
                   const auto line = has_estimate ? fitter.fit(channels[i]) : std::nullopt;
                   misfits_before_[i + 1] = line ? 0 : 1;
                   if (!line) continue;
                   const size_t copies = count == 1 ? addends_.size() : 1;
                   std::fill_n(&addends_[i], copies, line->addend);
                   std::fill_n(&scales_[i], copies, line->scale);
                   std::fill_n(&offsets_[i], copies, line->offset);
                 }
               });
  std::partial_sum(misfits_before_.begin(), misfits_before_.end(), misfits_before_.begin());
}

}  // namespace exactq::engine
