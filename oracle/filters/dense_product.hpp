#pragma once

#include <memory>
#include <vector>

#include "oracle/filters/dot_products.hpp"
#include "oracle/filters/estimates.hpp"
#include "oracle/indexing/contraction.hpp"
#include "oracle/numbers/ball.hpp"
#include "oracle/source.hpp"

namespace exactq::oracle {

// All the sums of a Contraction, in doubles and in no particular order. Neither factor is empty.
std::unique_ptr<double[]> sums_of_products(const Contraction& terms, const double* left,
                                           const double* right);

// Enclosures of all the sums of a Contraction, computed together.
class DenseProduct {
 public:
  DenseProduct() = default;
  // Sums for balls keep about twice as many bits.
  template <class Number>
  DenseProduct(const Site& site, const Contraction& terms, Source<Number>& left,
               Source<Number>& right);

  // May be unknown.
  template <class Number>
  Number at(int64_t index) const {
    if (code_sums_) {
      const int64_t line = index / columns_;
      const int64_t column = columns_differ_ ? line / rows_ * columns_ + index % columns_ : 0;
      return Number(code_sums_[index]) * Number(row_scales_[line] * column_scales_[column]);
    }
    if (!magnitudes_) return Number::unknown();
    const double error = magnitudes_[index] * error_ratio_;
    if (error == 0) return Number(0.0);
    if constexpr (std::is_same_v<Number, Ball>) {
      if (!(magnitudes_[index] < ball::kLimit)) return Ball::unknown();
      return ball::normalized(compensated_[index].high, compensated_[index].low, error);
    } else {
      return outward::widened(estimates_[index] - error, estimates_[index] + error);
    }
  }

  bool has_code_sums() const { return code_sums_ != nullptr; }
  void estimate_code_sums(int64_t begin, Estimates sums) const;

 private:
  bool sum_codes(const Site& site, const Contraction& terms);
  template <class Number>
  void estimate(const Site& site, const Contraction& terms, Source<Number>& left,
                Source<Number>& right);

  // Either exact sums of 8-bit codes, with a scale for each row and column of each batch...
  std::unique_ptr<int32_t[]> code_sums_;
  std::vector<double> row_scales_;
  std::vector<double> column_scales_;
  bool columns_differ_ = false;
  int64_t rows_ = 0;
  int64_t columns_ = 0;

  // ...or sums of doubles, each within error_ratio_ times its magnitude.
  std::unique_ptr<double[]> estimates_;            // For intervals.
  std::unique_ptr<CompensatedSum[]> compensated_;  // For balls.
  std::unique_ptr<double[]> magnitudes_;
  double error_ratio_ = 0;
};

}  // namespace exactq::oracle
