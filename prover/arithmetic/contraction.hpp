#pragma once

#include <vector>

#include "graph/graph.hpp"

namespace exactq::prover {

// A Conv, MatMul or Gemm as dot products. Each group has rows of data, and each row meets the
// weights of each of the group's channels. A convolution's terms are in the order of channels-last
// kernels: by tap, and then by input channel. Indices are row-major in the node's own tensors.
class Contraction {
 public:
  static constexpr int64_t kPad = op::Move::kFill;

  // The weights of a matrix product may be its left operand.
  Contraction(const Graph& graph, const Node& node, bool weights_are_left);

  int64_t groups() const { return groups_; }
  int64_t channels() const { return groups_ * channels_per_group_; }
  int64_t channels_per_group() const { return channels_per_group_; }
  int64_t rows() const { return rows_; }
  int64_t depth() const { return std::ssize(weight_offsets_); }
  bool is_convolution() const { return conv_ != nullptr; }
  bool is_depthwise() const;

  // The output's axis along which the channels run. In a batch of weights they start over.
  int output_axis() const { return output_axis_; }
  // Likewise for the weights; kNone if the channels take no single axis.
  int weight_axis() const { return weight_axis_; }
  const Shape& weight_shape() const { return weights_; }

  // Term k of a channel has the weight first_weight(channel) + weight_offsets()[k].
  int64_t first_weight(int64_t channel) const;
  const std::vector<int64_t>& weight_offsets() const { return weight_offsets_; }

  // Each term's element of the data, or kPad.
  void data_indices(int64_t group, int64_t row, std::vector<int64_t>& indices) const;
  int64_t output_index(int64_t channel, int64_t row) const;

  // A few rows, such that the terms of any row that are no pads are among those of one of these.
  std::vector<int64_t> fullest_rows() const;

 private:
  struct Strides {
    int64_t line;   // From one row or channel to the next.
    int64_t other;  // From one term to the next; in the output, from one channel.
  };

  void set_up_convolution();
  void set_up_matrices(const Operator& op, bool weights_are_left);
  std::vector<int64_t> fullest_positions(size_t axis) const;

  Shape data_;
  Shape weights_;
  Shape output_;
  const op::Conv* conv_;
  int64_t groups_ = 1;
  int64_t channels_per_group_ = 1;
  int64_t rows_ = 1;
  int output_axis_ = 1;
  int weight_axis_ = 0;
  std::vector<int64_t> weight_offsets_;
  // Of matrices.
  Strides data_strides_{};
  Strides output_strides_{};
  int64_t channel_stride_ = 1;
  int64_t matrix_rows_ = 1;
  std::vector<std::vector<int64_t>> batches_;  // Of the output, for each matrix of weights.
};

}  // namespace exactq::prover
