#pragma once

#include <optional>
#include <vector>

#include "engine/workspace.hpp"

namespace exactq::engine {

// With no more terms than this, no sum of bytes times weights of at most 256 leaves int32.
inline constexpr int64_t kMaxDepth = 32768;

// Where the weights of some matrices of [depth, columns] lie in a view.
struct WeightLayout {
  Dims matrices;
  Dims matrix_strides;
  int64_t columns;
  int64_t column_stride;
  int64_t depth_stride;
  // In units of `depth_stride`, a whole number of quads. Negative where the weight is zero.
  std::span<const int64_t> depth;
  bool depthwise;
};

// Matrices as panels of int8, with an offset for each column that needs one.
class PackedWeights {
 public:
  // Nothing if some column's weights span more than a byte. Constant weights get memory of their
  // own, and are searched for their actual range.
  static std::optional<PackedWeights> of(Workspace& workspace, const View& weights, Range range,
                                         bool is_constant, const WeightLayout& layout);

  int64_t panel_columns() const { return panel_columns_; }

  // The sums start from values that take this zero point of the codes out again.
  void set_code_zero_point(int64_t zero_point);

  // Some columns of a matrix, from the start of a panel on. The windows and the sink are not set.
  kernels::Product product(int64_t matrix, int64_t first_column, int64_t columns) const;

 private:
  PackedWeights() = default;
  void pack(Workspace& workspace, const View& weights, const WeightLayout& layout);
  void sum_columns(const kernels::Kernels& kernels, const WeightLayout& layout);

  int64_t columns_ = 0;
  int64_t panel_columns_ = 0;
  int64_t column_bytes_ = 0;
  Memory panels_;
  std::vector<int8_t> ones_;
  // These have an entry for each column of each matrix, and slack.
  std::vector<int32_t> offsets_;  // Empty if all are zero.
  std::vector<int32_t> column_sums_;
  std::vector<int32_t> initial_;
  int64_t code_zero_point_ = 0;
};

// The range, widened to hold zero, which padding stands for.
inline Range with_zero(Range range) {
  return {std::min<int64_t>(range.low, 0), std::max<int64_t>(range.high, 0)};
}

// Views of bytes whose integers, weighted by 1, 256, 256^2 and so on, sum to the view's.
// Each can hold zero. The range must span less than 2^32.
std::vector<View> byte_planes(Workspace& workspace, const View& view, Range range);

}  // namespace exactq::engine
