// Dequantize: y = (x - zero_point) * scale.
// Quantize:   y = saturate(round(x / scale) + zero_point), ties to even. For a float type,
//             y = x / scale + zero_point, which is then rounded like any other result.
// ONNX is silent on a scale that is zero or not finite, and on NaN into an integer type. They have
// no meaning. Negative scales are legal.
#pragma once

#include "oracle/ops/operands.hpp"
#include "oracle/stored.hpp"

namespace exactq::oracle {

inline double checked_scale(const Site& site, double scale) {
  if (scale == 0 || !std::isfinite(scale)) site.has_no_meaning("a scale is zero or not finite");
  return scale;
}

// The scale and zero point of a Quantize or Dequantize node. A slot is an index into both.
class Parameters {
 public:
  Parameters(const Site& site, op::Granularity granularity)
      : site_(site),
        scales_(site.tensor(1)),
        zero_points_(site.tensor(2)),
        count_(site.tensor(1).size()),
        block_size_(granularity.block_size) {
    if (count_ > 1) split_ = split_at(site.shape(0), granularity.axis);
  }

  struct Pair {
    double scale;
    double zero_point;
  };

  int64_t count() const { return count_; }
  Pair in_slot(int64_t slot) const {
    return {checked_scale(site_, scales_[slot]), zero_points_[slot]};
  }

  bool has_one_zero_point() const {
    int64_t slot = 1;
    while (slot < count_ && zero_points_[slot] == zero_points_[0]) ++slot;
    return slot >= count_;
  }

  // Those of an element of the data.
  Pair of(int64_t index) {
    if (index < run_begin_ || index >= run_end_) find_run(index);
    return latest_;
  }

  // Calls visit(index, its pair) for each element of the data, which is not empty.
  template <class Visit>
  void for_each(Visit visit) const {
    const int64_t count = element_count(site_.shape(0));
    const int64_t length = count_ > 1 ? split_.inner : count;
    const int64_t step = count_ > 1 && block_size_ != 0 ? 1 : 0;
    for (int64_t first = 0; first < count; first += length) {
      const int64_t slot = slot_of(first);
      for (int64_t k = 0; k < length; ++k) visit(first + k, in_slot(slot + k * step));
    }
  }

  // Where the run of the latest element asked for ends.
  int64_t run_end() const { return run_end_; }

  // How many consecutive elements are sure to share a slot.
  int64_t run_length() const {
    if (count_ <= 1) return element_count(site_.shape(0));
    return block_size_ == 0 ? split_.inner : 1;
  }

  int64_t slot_of(int64_t index) const {
    if (count_ == 1) return 0;
    const int64_t line = index / split_.inner;
    if (block_size_ == 0) return line % split_.length;
    const int64_t blocks = (split_.length - 1) / block_size_ + 1;
    const int64_t block = line / split_.length * blocks + line % split_.length / block_size_;
    return block * split_.inner + index % split_.inner;
  }

 private:
  void find_run(int64_t index) {
    latest_ = in_slot(slot_of(index));
    run_begin_ = index - index % run_length();
    run_end_ = run_begin_ + run_length();
  }

  Site site_;
  Stored scales_;
  Stored zero_points_;
  int64_t count_;
  int64_t block_size_;
  AxisSplit split_{};
  Pair latest_{};
  int64_t run_begin_ = 0;
  int64_t run_end_ = 0;
};

template <class Number>
auto formula(const op::Dequantize& op, const Operands<Number>& in) {
  return [codes = Stored(in.site.tensor(0)),
          parameters = Parameters(in.site, op.granularity)](int64_t index) mutable {
    const auto [scale, zero_point] = parameters.of(index);
    // No type of code spans more than 53 bits, so the difference is exact.
    return Number(codes[index] - zero_point) * Number(scale);
  };
}

template <class Number>
auto formula(const op::Quantize& op, const Operands<Number>& in) {
  const DataType type = in.site.output().type;
  const auto precision =
      in.site.input(0).real ? std::nullopt : std::optional(format_of(op.precision));
  const auto range = is_float(type) ? std::nullopt : std::optional(range_of(type));
  return [=, site = in.site, x = in[0],
          parameters = Parameters(in.site, op.granularity)](int64_t index) mutable -> Number {
    const auto [scale, zero_point] = parameters.of(index);
    Number quotient = x->at(index) / Number(scale);
    if (precision) {
      const std::optional<double> rounded = round_to_format(quotient, *precision);
      if (!rounded) return Number::unknown();
      quotient = Number(*rounded);
    }
    if (!range) return quotient + Number(zero_point);
    if (is_nan(quotient)) site.has_no_meaning("NaN cannot be quantized to an integer");
    const auto offset = static_cast<int64_t>(zero_point);
    const auto steps = round_within(quotient, {range->low - offset, range->high - offset});
    return steps ? Number(static_cast<double>(*steps + offset)) : Number::unknown();
  };
}

}  // namespace exactq::oracle
