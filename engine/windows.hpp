#pragma once

#include <vector>

#include "engine/workspace.hpp"
#include "graph/operators.hpp"

namespace exactq::engine {

// Output positions that all have the same taps.
struct Sweep {
  struct Tap {
    int64_t offset;  // In the source.
    int64_t index;   // Row-major, in the window.
  };

  Dims shape;
  Dims source_strides;
  Dims result_strides;
  int64_t result_offset = 0;
  std::vector<Tap> taps;
};

// The offsets in the source and the result of some consecutive positions of a sweep.
class SweepRows {
 public:
  explicit SweepRows(const Sweep& sweep);

  void move_to(int64_t first, int64_t count);

  kernels::Windows windows(const uint8_t* codes, const std::vector<int64_t>& taps) const {
    return {codes + source_origin_, source_.data(), count_, taps.data(), std::ssize(taps)};
  }
  int64_t result_origin() const { return result_origin_; }
  const int64_t* result() const { return result_.data(); }  // From that origin.

 private:
  // The sweep's, with as few axes as its strides allow.
  Dims shape_;
  Dims source_strides_;
  Dims result_strides_;
  int64_t result_offset_;

  int64_t count_ = 0;
  Range listed_;  // The positions that the lists hold, from low to before high.
  int64_t source_origin_ = 0;
  int64_t result_origin_;
  std::array<int64_t, kernels::kMaxRows> source_;
  std::array<int64_t, kernels::kMaxRows> result_;
};

// How a window moves over [batch, channels, spatial...]. Padding is written out, so that all
// positions are alike. A transposed convolution is an ordinary one for each phase of its strides.
class WindowWalk {
 public:
  WindowWalk(const op::Window& window, bool transposed, const Dims& input, const Dims& output);

  // False if the padding would dwarf the tensors.
  bool is_compact() const;

  // The bytes as UInt8 with slack: dense, channels-last, and with `code` for padding.
  View source(Workspace& workspace, const View& bytes, uint8_t code) const;

  bool has_padding() const { return padded_ != input_; }
  bool is_padding(int64_t source_offset) const;

  // Over that source and a dense, channels-last result.
  std::vector<Sweep> sweeps() const;

 private:
  struct Phase {
    int64_t first_output;
    int64_t output_step;
    int64_t input_step;
    std::vector<Sweep::Tap> taps;  // The offsets are the first output's positions in the input.
  };
  static std::vector<Phase> phases_of(const op::WindowAxis& axis, bool transposed, int64_t outputs);
  void fill_padding(const View& padded, int axis, int64_t offset, uint8_t code) const;

  Dims input_;
  Dims output_;
  Dims before_;
  Dims padded_;
  Dims window_;
  std::vector<std::vector<Phase>> phases_;  // For each spatial axis.
};

// As a double, which cannot overflow.
double tap_count(const op::Window& window);

// The window of a Reduce, if that reduces only spatial axes.
std::optional<op::Window> window_of(const op::Reduce& reduce, const Shape& input);

}  // namespace exactq::engine
