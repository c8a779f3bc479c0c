#pragma once

#include <cstdint>

#include "kernels/isa.hpp"
#include "kernels/real/element.hpp"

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

// What Softmax and Normalize share: out = clamp(round_ties_to_even(q), limits) + zero_point, one
// byte each, where an estimate of the quotient q is close enough to tell.
template <class T>
struct RowOfCodes {
  static constexpr int64_t kMaxLength = 1 << 15;
  const uint8_t* codes;
  uint8_t sign_flip;  // 0x80 if the codes are signed, else 0.
  int64_t length;
  Bounds<T> limits;  // On either side of 0, and at most 255 in magnitude.
  T zero_point;
  uint8_t* out;
  T* scratch;     // Room for length + kMaxLanes.
  int32_t* open;  // Receives the positions that are left open, unless it is null.
};
inline constexpr int kMaxLanes = 16;

// A row kernel's parameters lie within this relative error of their exact values, before they are
// rounded to T.
inline constexpr double kParameterError = 0x1p-47;

// q[i] = exp(scale * codes[i]) / (the row's sum of those) / output scale, with scale >= 0.
template <class T>
struct SoftmaxParameters {
  static constexpr double kNegligible = 0x1p-60;  // An exponential below this may be given as 0.
  static constexpr double kMaxInverseScale = 0x1p30;
  T fine[16];    // exp(-scale * i)
  T coarse[16];  // exp(-scale * 16 * i)
  T inverse_output_scale;
};

// q[i] = (codes[i] - mean) / sqrt(variance + epsilon) * gain[i] + bias[i], with epsilon > 0.
template <class T>
struct NormalizeParameters {
  static constexpr double kMaxMagnitude = 0x1p60;  // Of a gain or a bias.
  double epsilon;
  Values<T> gain;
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
  // These return how many positions are left open; if those are not asked for, just 0 or 1.
  int64_t (*softmax)(const RowOfCodes<T>&, const SoftmaxParameters<T>&);
  int64_t (*normalize)(const RowOfCodes<T>&, const NormalizeParameters<T>&);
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

struct WideArithmetic {
  void (*compute)(WideOperation, const WideValues& a, const WideValues& b, WideBuffer out,
                  int64_t count);
  // False if some value, or one that it was computed from, is huge or may have no meaning.
  bool (*narrow)(const WideValues& x, IntervalBuffer out, int64_t count);
};

struct Kernels {
  Arithmetic<float> floats;
  Arithmetic<double> doubles;
  IntervalArithmetic intervals;
  WideArithmetic wide;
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
