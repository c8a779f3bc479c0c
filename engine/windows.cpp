#include "engine/windows.hpp"

#include <cstring>

namespace exactq::engine {
namespace {

constexpr int kFirstSpatialAxis = 2;

double volume(const Dims& shape) {
  double result = 1;
  for (int axis = kFirstSpatialAxis; axis < shape.rank(); ++axis) {
    result *= static_cast<double>(shape[axis]);
  }
  return result;
}

}  // namespace

SweepRows::SweepRows(const Sweep& sweep)
    : shape_{1},
      source_strides_{0},
      result_strides_{0},
      result_offset_(sweep.result_offset),
      result_origin_(sweep.result_offset) {
  for (int axis = 0; axis < sweep.shape.rank(); ++axis) {
    const int64_t size = sweep.shape[axis];
    if (size == 1) continue;
    if (shape_.back() != 1 && (source_strides_.back() != size * sweep.source_strides[axis] ||
                               result_strides_.back() != size * sweep.result_strides[axis])) {
      for (Dims* const dims : {&shape_, &source_strides_, &result_strides_}) dims->push_back(1);
    }
    shape_.back() *= size;
    source_strides_.back() = sweep.source_strides[axis];
    result_strides_.back() = sweep.result_strides[axis];
  }
}

void SweepRows::move_to(int64_t first, int64_t count) {
  count_ = count;
  // A step along the outermost axis moves only the origins of the lists.
  const int64_t period = shape_.product() / shape_[0];
  source_origin_ = first / period * source_strides_[0];
  result_origin_ = first / period * result_strides_[0] + result_offset_;
  first %= period;
  if (first == listed_.low && first + count <= listed_.high) return;
  listed_ = {first, first + count};
  list_offsets(shape_, source_strides_, first, std::span(source_).first(count));
  list_offsets(shape_, result_strides_, first, std::span(result_).first(count));
}

WindowWalk::WindowWalk(const op::Window& window, bool transposed, const Dims& input,
                       const Dims& output)
    : input_(input), output_(output), before_(Dims::filled(input.rank(), 0)), padded_(input) {
  for (int axis = kFirstSpatialAxis; axis < input.rank(); ++axis) {
    const op::WindowAxis& along = window[axis - kFirstSpatialAxis];
    window_.push_back(along.size);
    Range reach{0, input[axis] - 1};
    for (const Phase& phase : phases_.emplace_back(phases_of(along, transposed, output[axis]))) {
      const int64_t steps = (output[axis] - 1 - phase.first_output) / phase.output_step;
      for (const Sweep::Tap& tap : phase.taps) {
        reach = {std::min(reach.low, tap.offset),
                 std::max(reach.high, tap.offset + steps * phase.input_step)};
      }
    }
    before_[axis] = -reach.low;
    padded_[axis] = reach.high - reach.low + 1;
  }
}

std::vector<WindowWalk::Phase> WindowWalk::phases_of(const op::WindowAxis& axis, bool transposed,
                                                     int64_t outputs) {
  std::vector<Phase> phases;
  if (!transposed) {
    Phase& only = phases.emplace_back(Phase{0, 1, outputs == 1 ? 0 : axis.stride});
    for (int64_t k = 0; k < axis.size; ++k) {
      only.taps.push_back({k * axis.dilation - axis.pad_begin, k});
    }
    return phases;
  }
  for (int64_t first = 0; first < std::min(axis.stride, outputs); ++first) {
    Phase& phase = phases.emplace_back(Phase{first, std::min(axis.stride, outputs), 1});
    for (int64_t k = 0; k < axis.size; ++k) {
      const int64_t strided = first + axis.pad_begin - k * axis.dilation;
      if (strided % axis.stride == 0) phase.taps.push_back({strided / axis.stride, k});
    }
  }
  return phases;
}

bool WindowWalk::is_compact() const {
  return volume(padded_) <= 16 * (volume(input_) + volume(output_) + 256);
}

View WindowWalk::source(Workspace& workspace, const View& bytes, uint8_t code) const {
  if (!has_padding()) return workspace.pixels_of(bytes);
  const Order order = channels_last(input_.rank());
  View padded = workspace.allocate(unsigned_encoding(bytes), padded_, order);
  View inside = padded;
  inside.data += dot(before_, padded.strides);
  inside.shape = input_;
  for (int64_t image = 0; image < input_[0]; ++image) {
    fill_padding(padded, kFirstSpatialAxis, image * padded.strides[0], code);
  }
  // Padding breaks the rows up, and a transpose needs them long.
  const bool transposes_first = bytes.strides[1] != 1 && input_[1] > 1;
  workspace.copy(transposes_first ? workspace.dense(bytes, bytes.encoding, order) : bytes, inside);
  return padded;
}

bool WindowWalk::is_padding(int64_t source_offset) const {
  int64_t pixel = source_offset / padded_[1];
  for (int axis = padded_.rank(); axis-- > kFirstSpatialAxis; pixel /= padded_[axis]) {
    const int64_t position = pixel % padded_[axis] - before_[axis];
    if (position < 0 || position >= input_[axis]) return true;
  }
  return false;
}

void WindowWalk::fill_padding(const View& padded, int axis, int64_t offset, uint8_t code) const {
  if (axis == padded_.rank()) return;
  const int64_t stride = padded.strides[axis];
  const int64_t end = before_[axis] + input_[axis];
  std::memset(padded.data + offset, code, before_[axis] * stride);
  std::memset(padded.data + offset + end * stride, code, (padded_[axis] - end) * stride);
  if (axis + 1 == padded_.rank()) return;
  for (int64_t i = before_[axis]; i < end; ++i) {
    fill_padding(padded, axis + 1, offset + i * stride, code);
  }
}

std::vector<Sweep> WindowWalk::sweeps() const {
  const Dims source_strides = dense_strides(padded_, channels_last(padded_.rank()));
  const Dims result_strides = dense_strides(output_, channels_last(output_.rank()));
  std::vector<Sweep> sweeps{{{input_[0]}, {source_strides[0]}, {result_strides[0]}, 0, {{0, 0}}}};
  for (int axis = kFirstSpatialAxis; axis < input_.rank(); ++axis) {
    const auto extended = [&](const Sweep& outer, const Phase& phase) {
      Sweep sweep{outer.shape, outer.source_strides, outer.result_strides,
                  outer.result_offset + phase.first_output * result_strides[axis]};
      sweep.shape.push_back(ceil_divide(output_[axis] - phase.first_output, phase.output_step));
      sweep.source_strides.push_back(phase.input_step * source_strides[axis]);
      sweep.result_strides.push_back(phase.output_step * result_strides[axis]);
      sweep.taps.reserve(outer.taps.size() * phase.taps.size());
      for (const Sweep::Tap& first : outer.taps) {
        for (const Sweep::Tap& tap : phase.taps) {
          sweep.taps.push_back({first.offset + (tap.offset + before_[axis]) * source_strides[axis],
                                first.index * window_[axis - kFirstSpatialAxis] + tap.index});
        }
      }
      return sweep;
    };
    std::vector<Sweep> inner;
    for (const Sweep& outer : sweeps) {
      for (const Phase& phase : phases_[axis - kFirstSpatialAxis]) {
        inner.push_back(extended(outer, phase));
      }
    }
    sweeps = std::move(inner);
  }
  return sweeps;
}

double tap_count(const op::Window& window) {
  double count = 1;
  for (const op::WindowAxis& axis : window) count *= static_cast<double>(axis.size);
  return count;
}

std::optional<op::Window> window_of(const op::Reduce& reduce, const Shape& input) {
  if (reduce.axes.empty() || reduce.axes.front() < kFirstSpatialAxis) return std::nullopt;
  op::Window window(input.size() - kFirstSpatialAxis);
  for (const int axis : reduce.axes) window[axis - kFirstSpatialAxis].size = input[axis];
  return window;
}

}  // namespace exactq::engine
