#pragma once

#include <optional>

#include "engine/exact_rounding.hpp"
#include "engine/view.hpp"

namespace exactq::engine {

// A Requantize's channels as the arrays that the kernels read.
template <class Real>
class RoundingTable {
 public:
  // `range` is the step's, and `zero_point` that of the result's encoding.
  RoundingTable(const plan::Requantize& requantize, const std::vector<int64_t>& magnitudes,
                Range range, int64_t zero_point);

  kernels::Rounding<Real> rounding(kernels::Settler settler) const;

  // Whether all channels share a zero point and a clamp that a ByteRounding can hold, none
  // divides, and no estimate is too large for it.
  bool suits_bytes() const { return suits_bytes_; }

 private:
  // The scales come last, an array for each operand.
  enum Array : uint8_t { Offsets, Limits, Divisors, Lows, Highs, ZeroPoints, Scales };

  Real& at(size_t array, int64_t channel) { return values_[array * pitch_ + channel]; }
  const Real* array(Array which) const { return values_.data() + which * pitch_; }

  bool set_clamp(int64_t index, const plan::Requantize::Channel& channel, Range range,
                 int64_t zero_point);
  bool set_exact(int64_t index, const plan::Requantize::Channel& channel,
                 const std::vector<int64_t>& magnitudes);
  void set_estimate(int64_t index, const plan::Requantize::Estimate& estimate,
                    const std::vector<int64_t>& magnitudes);
  void note_bound(double estimate_bound);

  int64_t pitch_;
  std::vector<Real> values_;
  bool divides_ = false;
  bool suits_bytes_ = true;
};

extern template class RoundingTable<float>;
extern template class RoundingTable<double>;

}  // namespace exactq::engine
