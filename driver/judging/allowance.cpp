#include "driver/judging/allowance.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>

#include "graph/ulp.hpp"

namespace exactq::judging {
namespace {

// One element may be this many times the simulated drift beyond the simulated values.
constexpr double kDeviations = 6;
// Rounding leaves most elements well inside their allowance, and an offset does not. This limits
// the mean square of the share that they use, where there are enough of them to tell.
constexpr double kMostMeanUse = 0.2;
constexpr int64_t kEnoughForAMean = 8;
// An error of this share of the values says nothing, nor does an allowance for one.
constexpr double kWide = 0.5;

int64_t distance_at(const Comparison& pair, int64_t i) {
  return std::abs(ulp_distance(pair.exact, pair.actual, i));
}

// The elements that fail some test.
class Offenders {
 public:
  explicit Offenders(const Comparison& pair) : pair_(pair) {}

  void add(int64_t i, oracle::FloatBounds allowed) {
    if (++count_ > 1 && distance_at(pair_, i) <= distance_at(pair_, worst_)) return;
    worst_ = i;
    allowed_ = allowed;
  }

  int64_t count() const { return count_; }

  std::string describe(std::string_view state, std::string_view limit) const {
    return fmt::format(
        "{} of {} elements are {}; {} is {:.9g} where {:.9g} is exact, and {} {:.9g} to {:.9g}",
        count_, pair_.exact.size(), state, to_string(coordinates_of(worst_, pair_.exact.shape())),
        pair_.actual.real_at(worst_), pair_.exact.real_at(worst_), limit, allowed_.low + 0.0,
        allowed_.high + 0.0);
  }

 private:
  const Comparison& pair_;
  int64_t count_ = 0;
  int64_t worst_ = 0;
  oracle::FloatBounds allowed_{};
};

// A few runs say little of one element's drift, so each is also given that of the whole tensor.
double common_drift(const std::vector<oracle::TypicalError>& errors) {
  double squares = 0;
  double count = 0;
  for (const oracle::TypicalError& error : errors) {
    squares += error.drift * error.drift;
    count += error.drift > 0 ? 1 : 0;
  }
  return count == 0 ? 0 : std::sqrt(squares / count);
}

}  // namespace

double root_mean_square(const Tensor& tensor) {
  std::vector<double> values = tensor.reals();
  std::erase_if(values, [](double x) { return !std::isfinite(x); });
  const auto count = static_cast<double>(values.size());
  double centre = 0;
  if (is_integer(tensor.type())) {
    for (const double x : values) centre += x / count;
  }
  double mean_square = 0;
  for (const double x : values) mean_square += (x - centre) * (x - centre) / count;
  return std::sqrt(mean_square);
}

void weigh_possible(const Comparison& pair, const std::vector<oracle::FloatBounds>& bounds,
                    Judgement& judgement) {
  Offenders wrong(pair);
  for (int64_t i = 0; i < pair.exact.size(); ++i) {
    if (distance_at(pair, i) > pair.max_ulp && !bounds[i].admits(pair.actual.real_at(i)))
      wrong.add(i, bounds[i]);
  }
  if (wrong.count() > 0)
    judgement.finding = {.detail = wrong.describe("wrong", "rounding allows"),
                         .error = judgement.error};
}

void weigh_typical(const Comparison& pair, const std::vector<oracle::TypicalError>& errors,
                   Judgement& judgement) {
  if (pair.is_discrete) {
    judgement.doubt = fmt::format(
        "{} of {} indices or truth values differ, all where rounding could have decided them",
        judgement.error->differing, pair.exact.size());
    return;
  }
  const double common = common_drift(errors);
  Offenders unusual(pair);
  int64_t beyond = 0;
  double squared_uses = 0;
  double squared_widths = 0;
  for (int64_t i = 0; i < pair.exact.size(); ++i) {
    if (distance_at(pair, i) <= pair.max_ulp) continue;
    ++beyond;
    const auto& [bounds, drift] = errors[i];
    const double exact = pair.exact.real_at(i);
    const double actual = pair.actual.real_at(i);
    const double spread = kDeviations * std::max(drift, common);
    const oracle::FloatBounds allowed{bounds.low - spread, bounds.high + spread};
    if (!allowed.admits(actual)) unusual.add(i, allowed);
    const double error = std::fabs(actual - exact);
    const double reach = actual > exact ? bounds.high - exact : exact - bounds.low;
    // A code that tips over at a tie uses a whole step for the least of errors.
    const double used = is_integer(pair.exact.type()) ? error - 0.5 : error;
    squared_uses += std::pow(std::fmin(1, used / (reach + kDeviations * drift)), 2);
    squared_widths += std::pow(std::max(reach, error), 2);
  }
  const auto count = static_cast<double>(pair.exact.size());
  const double size = std::max(root_mean_square(pair.exact), pair.least_size);
  if (unusual.count() > 0) {
    judgement.doubt = unusual.describe(
        "further off than rounding typically puts them, though it could", "typical is");
  } else if (!(std::sqrt(squared_widths / count) < kWide * size)) {
    judgement.is_blind = true;
    judgement.doubt = fmt::format(
        "{} of {} elements are more than {} ULP off, and rounding could move them by as much as "
        "the values themselves",
        beyond, pair.exact.size(), pair.max_ulp);
  } else if (beyond >= kEnoughForAMean && squared_uses > kMostMeanUse * count) {
    judgement.doubt = fmt::format(
        "{} of {} elements are more than {} ULP off, and on average further than rounding "
        "typically puts them",
        beyond, pair.exact.size(), pair.max_ulp);
  } else {
    judgement.excused = beyond;
  }
}

}  // namespace exactq::judging
