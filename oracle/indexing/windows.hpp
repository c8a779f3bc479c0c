#pragma once

#include <algorithm>
#include <span>
#include <vector>

#include "graph/operators.hpp"

namespace exactq::oracle {

// Which input positions the window at an output position meets. Positions and taps are row-major
// indices over the spatial axes.
class Windows {
 public:
  Windows(const op::Window& window, std::span<const int64_t> input, std::span<const int64_t> output,
          bool transposed = false)
      : transposed_(transposed) {
    axes_.reserve(window.size());
    for (size_t axis = 0; axis < window.size(); ++axis) {
      axes_.push_back({window[axis], input[axis], element_count(output.subspan(axis + 1))});
      taps_ *= window[axis].size;
    }
  }

  int64_t taps() const { return taps_; }

  // Calls visit(tap, input position) for each tap that falls inside the input, in order.
  template <class Visit>
  void for_each_tap(int64_t position, Visit visit) const {
    if (axes_.empty()) return visit(0, 0);
    walk(0, position, 0, 0, visit);
  }

  // How many taps fall inside the input or its pads.
  int64_t padded_taps(int64_t position) const {
    int64_t count = 1;
    for (const Axis& axis : axes_) {
      const int64_t start = position / axis.output_stride * axis.stride;
      count *= taps_before(axis, axis.pad_begin + axis.input_size + axis.pad_end - start);
      position %= axis.output_stride;
    }
    return count;
  }

 private:
  struct Axis : op::WindowAxis {
    int64_t input_size;
    int64_t output_stride;
  };

  // How many taps lie less than `distance` from the window's start.
  static int64_t taps_before(const Axis& axis, int64_t distance) {
    const int64_t taps = axis.dilation == 1 ? distance : (distance - 1) / axis.dilation + 1;
    return distance <= 0 ? 0 : std::min(axis.size, taps);
  }

  template <class Visit>
  void walk(size_t depth, int64_t position, int64_t outer_tap, int64_t outer_source,
            Visit& visit) const {
    const Axis& axis = axes_[depth];
    const bool is_last = depth + 1 == axes_.size();
    const int64_t output = is_last ? position : position / axis.output_stride;
    const auto meet = [&](int64_t tap, int64_t source) {
      tap += outer_tap * axis.size;
      source += outer_source * axis.input_size;
      if (is_last) return visit(tap, source);
      walk(depth + 1, position - output * axis.output_stride, tap, source, visit);
    };
    if (transposed_) {
      // source * stride + tap * dilation = reach
      const int64_t reach = output + axis.pad_begin;
      const int64_t first = taps_before(axis, reach - (axis.input_size - 1) * axis.stride);
      for (int64_t tap = first, end = taps_before(axis, reach + 1); tap < end; ++tap) {
        const int64_t rest = reach - tap * axis.dilation;
        if (rest % axis.stride == 0) meet(tap, rest / axis.stride);
      }
    } else {
      const int64_t start = output * axis.stride - axis.pad_begin;
      const int64_t end = taps_before(axis, axis.input_size - start);
      for (int64_t tap = taps_before(axis, -start); tap < end; ++tap) {
        meet(tap, start + tap * axis.dilation);
      }
    }
  }

  std::vector<Axis> axes_;
  int64_t taps_ = 1;
  bool transposed_;
};

// The axes after the batch and the channels.
inline std::span<const int64_t> spatial(const Shape& shape) { return std::span(shape).subspan(2); }

}  // namespace exactq::oracle
