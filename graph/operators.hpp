#pragma once

#include <cstdint>
#include <variant>
#include <vector>

#include "graph/array.hpp"
#include "graph/data_type.hpp"
#include "graph/rational.hpp"

// The typed operators. Each has one output, axes that are not negative, and no defaults left to
// fill in. A comment's first words give the inputs; [x] is optional.
namespace exactq::op {

// Which scale and zero point an element takes. The zero point has the shape of the scale: [] for
// a whole tensor, [size of axis] for an axis, and with blocks the data's shape, shortened on
// `axis`.
struct Granularity {
  static constexpr int kPerTensor = -1;
  int axis = kPerTensor;
  int64_t block_size = 0;
  bool operator==(const Granularity&) const = default;
};

// x, scale, zero point.
struct Quantize {
  Granularity granularity;
  DataType precision = DataType::Float32;  // A stored x's quotient is first rounded to this.
  bool saturate = true;                    // For float8 outputs.
  bool operator==(const Quantize&) const = default;
};

// codes, scale, zero point. The output is real.
struct Dequantize {
  Granularity granularity;
  bool operator==(const Dequantize&) const = default;
};

// x, stored. One of the two parameters that DynamicQuantizeLinear computes.
struct DynamicParameter {
  enum Kind : uint8_t { Scale, ZeroPoint } kind;
  bool operator==(const DynamicParameter&) const = default;
};

// Any number of stored integer tensors. The real sum of scales[i] * input i, plus the offset, all
// broadcast to the output's shape. No ONNX operator reads as this; plans and tables are built on
// it.
struct Affine {
  std::vector<Array<Rational>> scales;
  Array<Rational> offset;
  bool operator==(const Affine&) const = default;
};

// x, real. Rounds once to the declared type; the output is stored.
struct Round {
  bool operator==(const Round&) const = default;
};

// x, stored. Converts to the output's type, which is another.
struct Cast {
  bool saturate = true;
  bool operator==(const Cast&) const = default;
};

// x.
struct Unary {
  enum Kind : uint8_t {
    Neg,
    Abs,
    Relu,
    LeakyRelu,
    HardSigmoid,
    HardSwish,
    Reciprocal,
    Floor,
    Ceil,
    RoundEven,
    Not,
    Sqrt,
    Exp,
    Log,
    Sigmoid,
    Tanh,
    Erf,
    Gelu,
    GeluTanh,
  } kind;
  float alpha = 0;  // LeakyRelu and HardSigmoid.
  float beta = 0;   // HardSigmoid.
  bool operator==(const Unary&) const = default;
};

// a, b, broadcast. Div of integers truncates.
struct Binary {
  enum Kind : uint8_t {
    Add,
    Sub,
    Mul,
    Div,
    Pow,
    Min,
    Max,
    PRelu,
    Equal,
    Less,
    LessOrEqual,
    Greater,
    GreaterOrEqual,
    And,
    Or,
    Xor,
  } kind;
  bool operator==(const Binary&) const = default;
};

// Three or more tensors, broadcast. Stored floats are rounded once, not after each addition.
struct Sum {
  bool operator==(const Sum&) const = default;
};

// x, low, high: min(max(x, low), high) with bounds of shape []. A bound that was omitted is an
// infinity, or an integer type's extreme.
struct Clip {
  bool operator==(const Clip&) const = default;
};

// condition, a, b, broadcast.
struct Where {
  bool operator==(const Where&) const = default;
};

// x. The same elements in the same order, in the output's shape.
struct Reshape {
  bool operator==(const Reshape&) const = default;
};

// x, [fill of shape []]. Every operator that rearranges one tensor in a way known beforehand.
// Seen with the shape [offsets[0].size(), offsets[1].size(), ...], which may split its real axes,
// the output at (i, j, ...) is x's row-major element offsets[0][i] + offsets[1][j] + ...; or the
// fill, by default zero, if any of those is kFill. No other offset is negative.
struct Move {
  static constexpr int64_t kFill = -1;
  std::vector<std::vector<int64_t>> offsets;
  bool operator==(const Move&) const = default;
};

// One or more tensors.
struct Concat {
  int axis;
  bool operator==(const Concat&) const = default;
};

// x, indices that are known only at run time and may be negative.
struct Gather {
  int axis;
  bool operator==(const Gather&) const = default;
};

// x, [fill of shape []]. Linear and cubic Resize, as a weighted sum along each axis in turn.
// An output element is the fill, by default zero, if it has no taps on some axis.
struct Resample {
  struct Tap {
    int64_t source;
    Rational weight;
    bool operator==(const Tap&) const = default;
  };
  struct Axis {
    int axis;
    std::vector<std::vector<Tap>> taps;  // For each output position.
    bool operator==(const Axis&) const = default;
  };
  std::vector<Axis> axes;  // Those that change.
  bool cubic = false;
  bool operator==(const Resample&) const = default;
};

// One spatial axis of a window over [batch, channels, spatial...]. Output position o and tap k
// meet input position o * stride + k * dilation - pad_begin. With ceil_mode the last window can
// reach past pad_end.
struct WindowAxis {
  int64_t size = 1;
  int64_t stride = 1;
  int64_t dilation = 1;
  int64_t pad_begin = 0;
  int64_t pad_end = 0;
  bool operator==(const WindowAxis&) const = default;
};
using Window = std::vector<WindowAxis>;

// x, weights [outputs, inputs / groups, window...], [bias [outputs]]. If transposed, the weights
// are [inputs, outputs / groups, window...], input and output swap roles in WindowAxis's formula,
// and pads may be negative.
struct Conv {
  Window window;
  int64_t groups = 1;
  bool transposed = false;
  bool operator==(const Conv&) const = default;
};

// a, b, of rank 2 or more; the leading axes broadcast.
struct MatMul {
  bool operator==(const MatMul&) const = default;
};

// a, b, [c].
struct Gemm {
  float alpha = 1;
  float beta = 1;
  bool transpose_a = false;
  bool transpose_b = false;
  bool operator==(const Gemm&) const = default;
};

// x. The global pools are a Reduce.
struct Pool {
  enum Kind : uint8_t {
    Max,
    Sum,                  // Only in plans.
    Average,              // Divides by the taps inside x.
    AverageWithPads,      // Divides by the taps inside x or its pads.
    MaxIndex,             // The row-major index in x of the window's first maximum.
    MaxIndexColumnMajor,  // The same with the spatial axes in reverse order.
  } kind;
  Window window;
  bool operator==(const Pool&) const = default;
};

// x. The output keeps the reduced axes, at size 1.
struct Reduce {
  enum Kind : uint8_t { Sum, Mean, Max, Min } kind;
  std::vector<int> axes;  // Ascending.
  bool operator==(const Reduce&) const = default;
};

// x. The best `count` along the axis, best first: TopK, ArgMax and ArgMin.
struct TopK {
  enum Kind : uint8_t { Values, Indices } kind;
  int axis;
  int64_t count = 1;
  bool largest = true;
  bool last_index_wins = false;  // Among equal values.
  bool operator==(const TopK&) const = default;
};

// x. Over the axes from `first_axis` up to, not including, `end_axis`.
struct Softmax {
  int first_axis;
  int end_axis;
  bool logarithm = false;
  bool operator==(const Softmax&) const = default;
};

// x, gain, bias, the last two broadcast to x: (x - mean) / sqrt(variance + epsilon) * gain + bias,
// with the mean and the biased variance taken over `axes`.
struct Normalize {
  std::vector<int> axes;  // Ascending.
  float epsilon;
  bool operator==(const Normalize&) const = default;
};

// x, gain, bias, mean, variance, the last four broadcast to x. Normalize with given statistics.
struct BatchNormalize {
  float epsilon;
  bool operator==(const BatchNormalize&) const = default;
};

}  // namespace exactq::op

namespace exactq {

using Operator =
    std::variant<op::Quantize, op::Dequantize, op::DynamicParameter, op::Affine, op::Round,
                 op::Cast, op::Unary, op::Binary, op::Sum, op::Clip, op::Where, op::Reshape,
                 op::Move, op::Concat, op::Gather, op::Resample, op::Conv, op::MatMul, op::Gemm,
                 op::Pool, op::Reduce, op::TopK, op::Softmax, op::Normalize, op::BatchNormalize>;

template <class... Ops>
bool is_any_of(const Operator& op) {
  return (std::holds_alternative<Ops>(op) || ...);
}

// Whether an output element depends only on the input elements that broadcast to its place.
bool is_elementwise(const Operator& op);

}  // namespace exactq
