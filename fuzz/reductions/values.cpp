#include <cmath>

#include "driver/samples.hpp"
#include "fuzz/reductions/reductions.hpp"

namespace exactq::fuzz {
namespace {

// Beyond this, a tensor's elements are changed only all together.
constexpr int64_t kMostOneByOne = 48;

double leading_bits(double value, int bits) {
  if (value == 0 || !std::isfinite(value)) return value;
  const int last_place = std::ilogb(value) - bits + 1;
  return std::ldexp(std::trunc(std::ldexp(value, -last_place)), last_place);
}

// The boldest first.
constexpr double (*kSimplifications[])(double) = {
    [](double) { return 0.0; },
    [](double) { return 1.0; },
    [](double value) { return std::fabs(value); },
    [](double value) { return leading_bits(value, 1); },
    [](double value) { return leading_bits(value, 4); },
    [](double value) { return std::fabs(value) < 1 ? value * 2 : value / 2; },
};

bool simplify(const Sample& best, const std::string& name, Range elements,
              double (*simpler)(double), const Attempt& attempt) {
  const Tensor before = leaf(best, name);
  if (elements.high >= before.size()) return false;
  Tensor tensor = before.clone();
  const DataType type = tensor.type();
  for (int64_t i = elements.low; i <= elements.high; ++i) {
    const double value = simpler(tensor.real_at(i));
    if (!std::isfinite(value)) continue;
    tensor.set_real(i, is_float(type)
                           ? representable(value, type)
                           : std::min(std::trunc(value),
                                      std::min(0x1p62, static_cast<double>(range_of(type).high))));
  }
  if (tensor == before) return false;
  Sample sample = best;
  set_leaf(sample, name, tensor);
  return attempt(std::move(sample));
}

}  // namespace

void reduce_values(const Sample& best, const Attempt& attempt) {
  for (const std::string& name : leaves_of(best)) {
    const int64_t size = leaf(best, name).size();
    std::vector<Range> stretches{{0, size - 1}};
    for (int64_t i = 0; i < size && size > 1 && size <= kMostOneByOne; ++i)
      stretches.push_back({i, i});
    for (const Range stretch : stretches) {
      for (const auto simpler : kSimplifications) {
        while (size > 0 && simplify(best, name, stretch, simpler, attempt)) {
        }
      }
    }
  }
}

}  // namespace exactq::fuzz
