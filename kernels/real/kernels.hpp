#pragma once

#include <cstdint>

#include "kernels/element.hpp"
#include "kernels/isa.hpp"

// Kernels that compute in floating point: on exact values, and on intervals that enclose them.
// One that returns a bool returns whether every element has a meaning; if not, its output is void.
namespace exactq::kernels::real {

// An operand: consecutive values, or one that stands for all.
template <class T>
struct Values {
  const T* data = nullptr;
  bool repeats = false;
};

template <class T>
struct Bounds {
  T low;
  T high;
};

// An infinite end may be the value itself. No end is NaN.
using Intervals = Bounds<Values<double>>;
using IntervalBuffer = Bounds<double*>;

enum class Unary : uint8_t { Abs, Floor, Ceil, RoundEven, Truncate, Sqrt };

// Increasing functions, which only intervals have.
enum class Function : uint8_t { Exp, Log, Sigmoid, Tanh, Erf, NormalCdf };

// A comparison gives 0 or 1, and [0, 1] for intervals that leave it open.
enum class Binary : uint8_t {
  Add,
  Sub,
  Mul,
  Div,
  Min,
  Max,
  PRelu,
  Equal,
  NotEqual,
  Less,
  LessOrEqual,
  Greater,
  GreaterOrEqual,
};

// SumDown and SumUp round every addition in that direction, and are for doubles only.
enum class Fold : uint8_t { Sum, SumDown, SumUp, Min, Max };

// A binary float format with infinities, narrower than double.
struct Format {
  int precision;
  double min_normal;
  double max;
};

// Elementwise operations, each one IEEE 754 operation in T. An output may be one of the inputs.
template <class T>
struct Pointwise {
  // out = T(source) - zero_point.
  void (*load)(Element, const void* source, T zero_point, T* out, int64_t count);
  // The element type must hold each values + zero_point exactly.
  void (*store)(Element, const T* values, T zero_point, void* out, int64_t count);
  void (*unary)(Unary, Values<T> x, T* out, int64_t count);
  // Min and Max have no meaning for NaN.
  bool (*binary)(Binary, Values<T> a, Values<T> b, T* out, int64_t count);
  void (*select)(Values<T> condition, Values<T> a, Values<T> b, T* out, int64_t count);
};

inline constexpr int kMaxLanes = 16;
// The most that one call of a kernel for Softmax or Normalize takes.
inline constexpr int64_t kMaxRows = 16;

// Takes the position of each element that an estimate leaves open.
struct OpenSink {
  void (*take)(void* context, int64_t position) = nullptr;
  void* context = nullptr;
};

// What Softmax and Normalize share: out = clamp(round_ties_to_even(q), limits) + zero_point, one
// byte each, where an estimate of the quotient q is close enough to tell.
template <class T>
struct RowsOfCodes {
  static constexpr int64_t kMaxLength = 1 << 15;
  const uint8_t* codes;
  uint8_t sign_flip;  // 0x80 if the codes are signed, else 0.
  int64_t rows;
  int64_t length;
  Bounds<T> limits;  // On either side of 0, and at most 255 in magnitude.
  T zero_point;
  uint8_t* out;
  T* scratch;     // Room for rows * (length + kMaxLanes).
  OpenSink open;  // May be unset.
};

// A row kernel's parameters lie within this relative error of their exact values, before they are
// rounded to T.
inline constexpr double kParameterError = 0x1p-47;

// q[i] = exp(scale * codes[i]) / (the row's sum of those) / output scale, with scale >= 0. For
// LogSoftmax, the logarithm is taken before the last division.
template <class T>
struct SoftmaxParameters {
  static constexpr double kNegligible = 0x1p-60;  // An exponential below this may be given as 0.
  static constexpr double kMaxInverseScale = 0x1p30;
  T fine[16];    // exp(-scale * i)
  T coarse[16];  // exp(-scale * 16 * i)
  T inverse_output_scale;
  bool logarithm = false;
  T step = 0;  // For the logarithm: scale / output scale, at most kMaxInverseScale in magnitude.
};

// q[i] = (codes[i] - mean) / sqrt(variance + epsilon) * gain[i] + bias[i], with epsilon > 0.
template <class T>
struct NormalizeParameters {
  static constexpr double kMaxMagnitude = 0x1p60;  // Of a gain or a bias.
  double epsilon;
  Values<T> gain;  // The same for each row, as is the bias.
  Values<T> bias;
  T largest_bias;  // In magnitude.
};

template <class T>
struct Arithmetic : Pointwise<T> {
  // The least and the greatest value, or NaN for both if there is a NaN. `count` is positive.
  Bounds<T> (*extremes)(const T* values, int64_t count);
  // out = clamp(round_ties_to_even(x / scale) + zero_point, limits). NaN has no meaning.
  bool (*quantize)(Values<T> x, Values<T> scale, Values<T> zero_point, Bounds<T> limits, T* out,
                   int64_t count);
  // Folds each of `rows` consecutive rows into one value.
  void (*fold_rows)(Fold, const T* values, int64_t rows, int64_t length, T* out);
  // Folds each of the first `count` columns of rows that lie `stride` apart.
  void (*fold_columns)(Fold, const T* values, int64_t rows, int64_t stride, T* out, int64_t count);
  // These return a bit for each row that has an open element.
  uint32_t (*softmax)(const RowsOfCodes<T>&, const SoftmaxParameters<T>&);
  uint32_t (*normalize)(const RowsOfCodes<T>&, const NormalizeParameters<T>&);
};

// out[rows, columns] = left[rows, depth] * right[depth, columns], all dense, summed in any order.
struct MatrixProduct {
  int64_t rows;
  int64_t depth;
  int64_t columns;
  const double* left;
  const double* right;
  double* out;
};

// The outputs of IntervalArithmetic::split: x lies within `radius` of `center`, and neither of
// the two is larger than `magnitude`. Each is zero or between 1 / kLimit and 4 * kLimit in
// magnitude.
struct Balls {
  static constexpr double kLimit = 0x1p400;
  double* center;
  double* radius;
  double* magnitude;
};

// Each result encloses the operation's exact result on all values within the operands. An output
// may be one of the inputs.
struct IntervalArithmetic {
  bool (*unary)(Unary, Intervals x, IntervalBuffer out, int64_t count);
  bool (*function)(Function, Intervals x, IntervalBuffer out, int64_t count);
  bool (*binary)(Binary, Intervals a, Intervals b, IntervalBuffer out, int64_t count);
  // False if some end is above Balls::kLimit.
  bool (*split)(Intervals x, Balls out, int64_t count);

  // These round the low ends into `out`, list in `open` the positions whose high end rounds to
  // something else, and return how many those are.
  int64_t (*decide_integers)(Intervals x, Values<double> zero_point, Bounds<double> limits,
                             double* out, int32_t* open, int64_t count);
  // A null format is double's own.
  int64_t (*decide_floats)(Intervals x, const Format*, double* out, int32_t* open, int64_t count);
};

// A number within `radius` of the exact sum head + tail. It keeps about 100 bits.
template <class Part>
struct Wide {
  Part head;
  Part tail;
  Part radius;
};
using WideValues = Wide<Values<double>>;
using WideBuffer = Wide<double*>;

// The last three take the first operand alone. Sum gives one value, for all `count`.
enum class WideOperation : uint8_t { Add, Sub, Mul, Reciprocal, Sqrt, Sum };

// One row, of x = first + second. With d = x - mean_factor * sum(x), the result is
// d / sqrt(variance_factor * sum(d^2) + epsilon) * gain + bias.
struct WideNormalization {
  WideValues first;
  WideValues second;
  Wide<double> mean_factor;
  Wide<double> variance_factor;
  Wide<double> epsilon;
  Values<double> gain;  // Each is a float32 value, as is each bias.
  Values<double> bias;
  int64_t length;
  double* scratch;  // Room for 3 * (length + kMaxLanes).
  WideBuffer out;   // May be where an operand lies.
};

// Weights (code + offset) * scale, whose scales and offsets hold for a block of the depth in one
// column. All arrays are padded with zeros to whole panels of columns, and the codes of each block
// to whole quads.
struct BlockedWeights {
  static constexpr int64_t kMaxBlock = 128;
  static constexpr int64_t kMaxDepth = 1 << 20;
  int64_t depth;
  int64_t block;  // The last one may be shorter.
  int64_t blocks;
  const int8_t* codes;  // As [panel][block][quad][column][4].
  const int32_t*
      starts;  // -128 times the sum of the codes. As [panel][block][column], as are the next two.
  const double* scales;   // Each is a float32 value.
  const double* offsets;  // Whole, and at most 256 in magnitude. Null if all are zero.
  const double* largest;  // For each column, the largest magnitude of a weight.
  const double* biases;   // For each column, a float32 value.
};

// A row of float32 as sums of a few bytes in each block, and of the little that those leave over.
struct SlicedRow {
  static constexpr int64_t kSlices = 4;
  struct Block {
    double unit;  // Of the lowest slice.
    double sum;   // Of the sliced values, if the weights have offsets.
  };
  struct Leftover {
    int32_t block;
    int32_t position;
    float value;
  };
  // A block's slices lie this far apart.
  [[gnu::always_inline]] static int64_t pitch_for(int64_t block) {
    return (block + kMaxLanes - 1) & -kMaxLanes;
  }

  uint8_t* slices;  // As [block][slice][pitch].
  Block* blocks;
  Leftover* leftovers;  // Room for one more than the depth.
  int64_t leftover_count;
  double magnitude;  // Bounds the sum of all magnitudes.
};

struct SlicedArithmetic {
  int64_t panel_columns;
  // False if some value is not finite.
  bool (*slice)(const float* values, const BlockedWeights&, SlicedRow& row);
  // The product of a row and a panel's first columns, plus the biases. It may fill the whole panel.
  void (*multiply)(const SlicedRow&, const BlockedWeights&, int64_t panel, int64_t columns,
                   WideBuffer out);
};

struct WideArithmetic {
  void (*normalize)(const WideNormalization&);
  void (*compute)(WideOperation, const WideValues& a, const WideValues& b, WideBuffer out,
                  int64_t count);
  // False if some value, or one that it was computed from, is huge or may have no meaning.
  bool (*narrow)(const WideValues& x, IntervalBuffer out, int64_t count);
};

// out[rows, columns] = left[rows, depth] * right[depth, columns].
struct FloatProduct {
  static constexpr int64_t kColumnUnit = 32;
  static constexpr int64_t kMaxDepth = 1 << 30;
  int64_t rows;
  int64_t depth;
  int64_t columns;
  int64_t stride;  // Between the rows of `right`, and of `out`.
  const float* left;
  const float* right;
  float* out;
  // With c the columns rounded up to the unit, room for (c + 4) * (depth + 1) + kMaxLanes.
  double* scratch;
  OpenSink open;
};

// (x - mean) / sqrt(variance + epsilon) * gain + bias. The parameters are float32 values.
struct FloatRow {
  static constexpr int64_t kMaxLength = 1 << 24;
  const float* x;
  int64_t length;
  double epsilon;  // Positive and finite.
  Values<double> gain;
  Values<double> bias;
  double* scratch;  // Room for length + kMaxLanes.
};

enum class FloatFunction : uint8_t { Exp, Log, Sigmoid, Tanh, Erf, Gelu };

// These give the exact result, rounded once to float32. Each element is one estimate in double,
// which stands if both ends of its error bound round alike, and else is open. They return false
// for operands that they do not take, such as NaN. No output may be an input.
struct RoundedArithmetic {
  bool (*function)(FloatFunction, const float* x, float* out, int64_t count, OpenSink);
  // The scratch has room for rows * (length + kMaxLanes).
  bool (*softmax)(const float* x, int64_t rows, int64_t length, double* scratch, float* out,
                  OpenSink);
  bool (*normalize)(const FloatRow&, float* out, OpenSink);
  bool (*multiply)(const FloatProduct&);
  // x * scale + offset. Each of those two is within 2^-52 of its exact value, relatively, and is
  // zero or between 2^-240 and 2^240 in magnitude.
  void (*scale)(const int32_t* x, Values<double> scale, Values<double> offset, float* out,
                int64_t count, OpenSink);
  bool (*wide)(const WideValues& x, float* out, int64_t count, OpenSink);
};

struct Kernels {
  Arithmetic<float> floats;
  Arithmetic<double> doubles;
  IntervalArithmetic intervals;
  WideArithmetic wide;
  SlicedArithmetic sliced;
  RoundedArithmetic rounded;
  // To nearest, ties to even, in place.
  void (*round_to_format)(const Format&, double* values, int64_t count);
  void (*multiply_matrices)(const MatrixProduct&);
};

const Kernels& kernels_for(Isa isa);

// One for each source file that is named for an ISA.
extern const Kernels kScalarKernels;
extern const Kernels kAvx2Kernels;
extern const Kernels kAvx512VnniKernels;
extern const Kernels kNeonKernels;

}  // namespace exactq::kernels::real
