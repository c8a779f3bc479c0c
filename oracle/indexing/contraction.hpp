#pragma once

#include <optional>
#include <vector>

#include "oracle/indexing/index_map.hpp"
#include "oracle/indexing/windows.hpp"
#include "oracle/site.hpp"

namespace exactq::oracle {

// Conv, Gemm and MatMul as one kind of sum. Seen as [batches, rows, columns], the output is
//   the sum over channels, and over the taps of the column's window, of
//   left[start + row * stride + channel * channel_stride + tap] *
//   right[start + channel * channel_stride + the position that the tap meets]
struct Contraction {
  struct Factor {
    int operand;
    IndexMap start;  // By batch.
    int64_t channel_stride;
    // From one row to the next on the left. On the right, from one column to the next if no
    // spatial axis is among `summed_axes`, else zero.
    int64_t stride;
    std::vector<int> summed_axes;
  };

  int64_t batches;
  int64_t rows;
  int64_t columns;
  int64_t channels;
  Windows windows;
  Factor left;
  Factor right;

  // Nothing for any other operator.
  static std::optional<Contraction> of(const Site& site);

  int64_t depth() const { return channels * windows.taps(); }

  // Calls visit(left index, right index) for each term of output element `index`.
  template <class Visit>
  void for_each_term(int64_t index, Visit visit) const {
    const int64_t batch = index / columns / rows;
    const int64_t left_start = left.start(batch) + index / columns % rows * left.stride;
    const int64_t right_start = right.start(batch);
    windows.for_each_tap(index % columns, [&](int64_t tap, int64_t position) {
      for (int64_t channel = 0; channel < channels; ++channel) {
        visit(left_start + channel * left.channel_stride + tap,
              right_start + channel * right.channel_stride + position);
      }
    });
  }
};

}  // namespace exactq::oracle
