#pragma once

#include <algorithm>
#include <cmath>
#include <cstdint>

namespace exactq::fuzz {

// Where most of a tensor's values are expected. It is only an estimate, from which output scales
// are chosen as a calibration would choose them.
struct Extent {
  double low = -1;
  double high = 1;

  static Extent around(double center, double radius) { return {center - radius, center + radius}; }

  double center() const { return (low + high) / 2; }
  double radius() const { return (high - low) / 2; }
  double magnitude() const { return std::max(-low, high); }
  double at(double fraction) const { return low + (high - low) * fraction; }
  double mean_square() const { return center() * center() + radius() * radius() / 3; }

  template <class Function>
  Extent through(Function function) const {
    Extent image = around(function(std::clamp(0.0, low, high)), 0);
    for (const double fraction : {0.0, 0.25, 0.5, 0.75, 1.0}) {
      const double value = function(at(fraction));
      image = {std::min(image.low, value), std::max(image.high, value)};
    }
    return image;
  }
};

inline Extent hull(Extent a, Extent b) {
  return {std::min(a.low, b.low), std::max(a.high, b.high)};
}

inline Extent scaled(Extent a, double factor) {
  return Extent::around(a.center() * factor, a.radius() * std::fabs(factor));
}

// Independent terms seldom reach their ends together.
inline Extent sum_of(Extent a, Extent b) {
  return Extent::around(a.center() + b.center(), 1.2 * std::hypot(a.radius(), b.radius()));
}

inline Extent product_of(Extent a, Extent b) { return hull(scaled(a, b.low), scaled(a, b.high)); }

// Neighbours are often alike, so a mean narrows more slowly than independent terms would make it.
inline Extent mean_of_many(Extent term, int64_t count) {
  return Extent::around(term.center(), term.radius() / std::sqrt(std::sqrt(count)));
}

inline Extent sum_of_products(Extent a, Extent b, double count) {
  return Extent::around(a.center() * b.center() * count,
                        2.5 * std::sqrt(count * a.mean_square() * b.mean_square()));
}

}  // namespace exactq::fuzz
