#pragma once

#include <memory>
#include <vector>

#include "oracle/filters/estimates.hpp"
#include "oracle/indexing/contraction.hpp"
#include "oracle/numbers/interval.hpp"
#include "oracle/source.hpp"

namespace exactq::oracle {

// All the sums of a Contraction, in doubles and in no particular order. Neither factor is empty.
std::unique_ptr<double[]> sums_of_products(const Contraction& terms, const double* left,
                                           const double* right);

// Enclosures of all the sums of a Contraction, computed together.
class DenseProduct {
 public:
  DenseProduct() = default;
  DenseProduct(const Site& site, const Contraction& terms, Source<Interval>& left,
               Source<Interval>& right);

  // May be unknown.
  template <class Number>
  Number at(int64_t index) const {
    if (code_sums_) {
      const int64_t line = index / columns_;
      const int64_t column = columns_differ_ ? line / rows_ * columns_ + index % columns_ : 0;
      return Number(code_sums_[index]) * Number(row_scales_[line] * column_scales_[column]);
    }
    if (!estimates_) return Number::unknown();
    const double error = magnitudes_[index] * error_ratio_;
    if (error == 0) return Number(0.0);
    return Number(outward::widened(estimates_[index] - error, estimates_[index] + error));
  }

  bool has_code_sums() const { return code_sums_ != nullptr; }
  void estimate_code_sums(int64_t begin, Estimates sums) const;

 private:
  bool sum_codes(const Site& site, const Contraction& terms);
  void estimate(const Site& site, const Contraction& terms, Source<Interval>& left,
                Source<Interval>& right);

  // Either exact sums of 8-bit codes, with a scale for each row and column of each batch...
  std::unique_ptr<int32_t[]> code_sums_;
  std::vector<double> row_scales_;
  std::vector<double> column_scales_;
  bool columns_differ_ = false;
  int64_t rows_ = 0;
  int64_t columns_ = 0;

  // ...or sums of doubles, each within error_ratio_ times its magnitude.
  std::unique_ptr<double[]> estimates_;
  std::unique_ptr<double[]> magnitudes_;
  double error_ratio_ = 0;
};

}  // namespace exactq::oracle
