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

  int64_t pitch_;
  std::vector<Real> values_;
  bool divides_ = false;
};

extern template class RoundingTable<float>;
extern template class RoundingTable<double>;

// A float32 rounding of `channels` channels and terms of these magnitudes, in the form for bytes.
class ByteRoundingTable {
 public:
  // Nothing if some channel divides, or if they differ in zero point or clamp.
  static std::optional<ByteRoundingTable> of(const kernels::Rounding<float>& rounding,
                                             int64_t channels,
                                             const std::vector<int64_t>& magnitudes);

  ByteRoundingTable(ByteRoundingTable&&) = default;
  ByteRoundingTable& operator=(ByteRoundingTable&&) = default;

  const kernels::ByteRounding& rounding() const { return rounding_; }

 private:
  ByteRoundingTable() = default;

  std::vector<float> parameters_;
  std::vector<int32_t> windows_;
  kernels::ByteRounding rounding_{};
};

}  // namespace exactq::engine
