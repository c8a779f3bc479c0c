#include "prover/arithmetic/contraction.hpp"

#include <algorithm>
#include <map>

#include "prover/linear.hpp"

namespace exactq::prover {
namespace {

Shape batch_of(const Shape& matrices) { return {matrices.begin(), matrices.end() - 2}; }
int64_t matrix_size(const Shape& matrices) { return matrices.end()[-2] * matrices.back(); }
int64_t plane_size(const Shape& images) { return split_at(images, 1).inner; }

}  // namespace

Contraction::Contraction(const Graph& graph, const Node& node, bool weights_are_left)
    : data_(graph.values[node.inputs[weights_are_left ? 1 : 0]].shape),
      weights_(graph.values[node.inputs[weights_are_left ? 0 : 1]].shape),
      output_(graph.values[node.output].shape),
      conv_(std::get_if<op::Conv>(&node.op)) {
  if (is_convolution()) {
    set_up_convolution();
  } else {
    set_up_matrices(node.op, weights_are_left);
  }
}

void Contraction::set_up_convolution() {
  groups_ = conv_->groups;
  channels_per_group_ = output_[1] / groups_;
  rows_ = output_[0] * plane_size(output_);
  if (conv_->transposed) weight_axis_ = groups_ == 1 ? 1 : kNone;
  const int64_t taps = plane_size(weights_);
  const int64_t input_stride = conv_->transposed ? channels_per_group_ * taps : taps;
  for (int64_t tap = 0; tap < taps; ++tap) {
    for (int64_t input = 0; input < data_[1] / groups_; ++input)
      weight_offsets_.push_back(input * input_stride + tap);
  }
}

void Contraction::set_up_matrices(const Operator& op, bool weights_are_left) {
  const auto* gemm = std::get_if<op::Gemm>(&op);
  const bool left_sums_last = gemm == nullptr || !gemm->transpose_a;
  const bool right_sums_last = gemm != nullptr && gemm->transpose_b;
  const bool data_sums_last = weights_are_left ? right_sums_last : left_sums_last;
  const bool weights_sum_last = weights_are_left ? left_sums_last : right_sums_last;
  const auto strides = [](const Shape& shape, bool other_is_last) {
    return other_is_last ? Strides{shape.back(), 1} : Strides{1, shape.back()};
  };
  data_strides_ = strides(data_, data_sums_last);
  output_strides_ = strides(output_, !weights_are_left);
  output_axis_ = static_cast<int>(output_.size()) - (weights_are_left ? 2 : 1);
  weight_axis_ = static_cast<int>(weights_.size()) - (weights_sum_last ? 2 : 1);
  channels_per_group_ = output_[output_axis_];
  matrix_rows_ = matrix_size(output_) / channels_per_group_;

  const Strides weight_strides = strides(weights_, weights_sum_last);
  channel_stride_ = weight_strides.line;
  for (int64_t k = 0; k < matrix_size(weights_) / channels_per_group_; ++k)
    weight_offsets_.push_back(k * weight_strides.other);

  const Shape weight_batch = batch_of(weights_);
  const Shape output_batch = batch_of(output_);
  groups_ = element_count(weight_batch);
  batches_.resize(groups_);
  for (int64_t batch = 0; batch < element_count(output_batch); ++batch)
    batches_[broadcast_index(batch, weight_batch, output_batch)].push_back(batch);
  rows_ = std::ssize(batches_[0]) * matrix_rows_;
}

bool Contraction::is_depthwise() const {
  return is_convolution() && groups_ > 1 && groups_ == data_[1] && channels_per_group_ == 1;
}

int64_t Contraction::first_weight(int64_t channel) const {
  if (is_convolution() && !conv_->transposed) return channel * depth();
  const int64_t stride = is_convolution() ? plane_size(weights_) : channel_stride_;
  const int64_t within = channel % channels_per_group_;
  return (channel - within) * depth() + within * stride;
}

void Contraction::data_indices(int64_t group, int64_t row, std::vector<int64_t>& indices) const {
  indices.resize(depth());
  if (!is_convolution()) {
    const int64_t batch =
        broadcast_index(batches_[group][row / matrix_rows_], batch_of(data_), batch_of(output_));
    const int64_t first = batch * matrix_size(data_) + row % matrix_rows_ * data_strides_.line;
    for (int64_t k = 0; k < depth(); ++k) indices[k] = first + k * data_strides_.other;
    return;
  }
  std::ranges::fill(indices, kPad);
  const int64_t inputs = data_[1] / groups_;
  const int64_t plane = plane_size(data_);
  const Shape place = coordinates_of(output_index(0, row), output_);
  const int64_t first = (place[0] * data_[1] + group * inputs) * plane;
  for_each_tap(conv_->window, data_, place, conv_->transposed, [&](int64_t tap, int64_t position) {
    for (int64_t input = 0; input < inputs; ++input)
      indices[tap * inputs + input] = first + input * plane + position;
  });
}

int64_t Contraction::output_index(int64_t channel, int64_t row) const {
  if (is_convolution()) {
    const int64_t plane = rows_ / output_[0];
    return (row / plane * output_[1] + channel) * plane + row % plane;
  }
  return batches_[channel / channels_per_group_][row / matrix_rows_] * matrix_size(output_) +
         row % matrix_rows_ * output_strides_.line +
         channel % channels_per_group_ * output_strides_.other;
}

// Positions from the middle come first, since a Pad before the node may lie at the edges.
std::vector<int64_t> Contraction::fullest_positions(size_t axis) const {
  const op::WindowAxis& window = conv_->window[axis];
  const int64_t length = output_[axis + 2];
  std::map<std::vector<int64_t>, int64_t> position_by_taps;
  for (int64_t i = 0; i < length; ++i) {
    const int64_t position = (i + length / 2) % length;
    std::vector<int64_t> taps;
    for (int64_t tap = 0; tap < window.size; ++tap) {
      if (tapped(window, position, tap, data_[axis + 2], conv_->transposed)) taps.push_back(tap);
    }
    if (std::ssize(taps) == window.size) return {position};
    position_by_taps.emplace(std::move(taps), position);
  }
  std::vector<int64_t> positions;
  for (const auto& entry : position_by_taps) {
    const auto covers = [&](const auto& other) {
      return other.first.size() > entry.first.size() &&
             std::ranges::includes(other.first, entry.first);
    };
    if (std::ranges::none_of(position_by_taps, covers)) positions.push_back(entry.second);
  }
  return positions;
}

std::vector<int64_t> Contraction::fullest_rows() const {
  if (!is_convolution()) return {matrix_rows_ / 2};
  std::vector<int64_t> rows{0};
  for (size_t axis = 0; axis < conv_->window.size(); ++axis) {
    std::vector<int64_t> extended;
    for (const int64_t position : fullest_positions(axis)) {
      for (const int64_t row : rows) extended.push_back(row * output_[axis + 2] + position);
    }
    rows = std::move(extended);
  }
  return rows;
}

}  // namespace exactq::prover
