#pragma once

#include <cmath>

#include "kernels/kernels.hpp"

namespace exactq::kernels {

template <class Simd>
static StepSurvey survey_steps(const Steps& task) {
  using Doubles = typename Simd::template Batch<double>;
  constexpr auto kLanes = static_cast<int64_t>(Doubles::size);
  static constexpr double kIndices[] = {0, 1, 2, 3, 4, 5, 6, 7};
  const auto largest = [](Doubles values) {
    double lanes[kLanes];
    values.store_unaligned(lanes);
    for (const double lane : lanes) lanes[0] = lane > lanes[0] ? lane : lanes[0];
    return lanes[0];
  };
  const auto crossing = [&](Doubles i) {
    return (Doubles(task.first) + i) * Doubles(task.inverse);
  };
  const auto step = [&](Doubles i) {
    return crossing(i) + Doubles(0.5) + Doubles(0x1.8p52) - Doubles(0x1.8p52);
  };

  const Doubles zero(0.0);
  const Doubles last(static_cast<double>(task.count - 1));
  Doubles indices = Doubles::load_unaligned(kIndices);
  Doubles farthest = zero;
  Doubles least(HUGE_VAL);
  Doubles most(-HUGE_VAL);
  for (int64_t done = 0; done < task.count; done += kLanes) {
    const Doubles i = min(indices, last);
    const Doubles intercept = Doubles(task.first_tie) + i - Doubles(task.slope) * step(i);
    farthest = max(farthest, abs(step(i) - crossing(i) - Doubles(0.5)));
    least = min(least, intercept);
    most = max(most, intercept);
    indices = indices + Doubles(double{kLanes});
  }

  return {largest(step(zero)), largest(step(last)), largest(farthest), -largest(zero - least),
          largest(most)};
}

}  // namespace exactq::kernels
