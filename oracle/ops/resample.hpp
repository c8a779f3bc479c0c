// y = the sum, over one tap from each resized axis, of x there times the taps' weights. It is the
// fill where some axis has no tap.
#pragma once

#include <vector>

#include "oracle/cache.hpp"
#include "oracle/ops/operands.hpp"

namespace exactq::oracle {

template <class Number>
class Resampler {
 public:
  Resampler(const op::Resample& op, const Operands<Number>& in) : x_(in[0]), fill_(in.optional(1)) {
    const Shape& output = in.site.output().shape;
    Shape strides = row_major_strides(in.site.shape(0));
    for (const op::Resample::Axis& axis : op.axes) {
      axes_.push_back({&axis, split_at(output, axis.axis), std::exchange(strides[axis.axis], 0)});
    }
    for (size_t axis = output.size(); axis-- > 0;) {
      unchanged_.add_outer_axis(output[axis], strides[axis]);
    }
  }

  Number operator()(int64_t index) {
    for (Axis& axis : axes_) {
      const int64_t position = index / axis.output.inner % axis.output.length;
      axis.taps = &axis.converted.get(position, [&] { return taps_at(axis, position); });
      if (axis.taps->empty()) return fill_ ? fill_->at(0) : Number(0.0);
    }
    return weighted_sum(0, unchanged_(index));
  }

 private:
  struct Tap {
    int64_t offset;
    Number weight;
  };
  struct Axis {
    const op::Resample::Axis* given;
    AxisSplit output;
    int64_t input_stride;
    Cache<std::vector<Tap>> converted;
    const std::vector<Tap>* taps = nullptr;  // Those of the element in hand.
  };

  static std::vector<Tap> taps_at(const Axis& axis, int64_t position) {
    std::vector<Tap> taps;
    for (const op::Resample::Tap& tap : axis.given->taps[position]) {
      taps.push_back({tap.source * axis.input_stride, Number::of(tap.weight)});
    }
    return taps;
  }

  Number weighted_sum(size_t depth, int64_t source) {
    if (depth == axes_.size()) return x_->at(source);
    Number sum(0.0);
    for (const Tap& tap : *axes_[depth].taps) {
      sum = sum + tap.weight * weighted_sum(depth + 1, source + tap.offset);
    }
    return sum;
  }

  Source<Number>* x_;
  Source<Number>* fill_;
  std::vector<Axis> axes_;
  IndexMap unchanged_;
};

template <class Number>
auto formula(const op::Resample& op, const Operands<Number>& in) {
  return Resampler<Number>(op, in);
}

}  // namespace exactq::oracle
