#pragma once

#include <array>

#include "oracle/filters/codes.hpp"

namespace exactq::oracle {

// An operand of stored floats of at most 32 bits, or of Codes. Its finite elements are multiples of
// 2^-149 below 2^145, so sums of their products neither underflow nor overflow.
class ShortReals {
 public:
  static std::optional<ShortReals> of(const Site& site, int operand) {
    ShortReals reals;
    const Value& value = site.input(operand);
    if (!value.real && is_float(value.type) && bit_width(value.type) <= 32) {
      reals.floats_.emplace(site.tensor(operand));
    } else if (reals.codes_ = Codes::of(site, operand); !reals.codes_) {
      return std::nullopt;
    }
    return reals;
  }

  double at(int64_t index) {
    if (floats_) return (*floats_)[index];
    const auto [code, scale] = codes_->at(index);
    return static_cast<double>(code) * scale;
  }

 private:
  std::optional<Stored> floats_;
  std::unique_ptr<Codes> codes_;
};

// A sum of products of ShortReals, with no rounding. Each double passes the error of an addition on
// to the next, and the little that the last one cannot hold is added as a Number.
template <class Number>
class FloatSum {
 public:
  void add_product(double a, double b) {
    const double product = a * b;
    is_finite_ &= std::isfinite(product);
    if (!is_finite_) return;
    add(product, 0);
    add(std::fma(a, b, -product), 1);
  }

  // Nothing if a factor was not finite.
  std::optional<Number> total() const {
    if (!is_finite_) return std::nullopt;
    return rest_ + Number(parts_[2]) + Number(parts_[1]) + Number(parts_[0]);
  }

 private:
  void add(double x, size_t first_part) {
    for (size_t k = first_part; k < parts_.size(); ++k) {
      const double sum = parts_[k] + x;
      x = outward::sum_error(parts_[k], x, sum);
      parts_[k] = sum;
    }
    if (x != 0) rest_ = rest_ + Number(x);
  }

  std::array<double, 3> parts_{};
  Number rest_{0.0};
  bool is_finite_ = true;
};

}  // namespace exactq::oracle
