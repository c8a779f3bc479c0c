#pragma once

#include <cstdint>

#include "kernels/element.hpp"

// The integer kernels. They take pointers and plain structs, and count strides in elements.
namespace exactq {
enum class Isa : uint8_t;
}

namespace exactq::kernels {

// Kernels that say so read whole vectors: up to this many elements past the last that they need.
inline constexpr int64_t kSlack = 64;

// A whole number of tiles on every ISA, and the most rows that one call of `multiply` takes.
inline constexpr int64_t kRowUnit = 24;
inline constexpr int64_t kMaxRows = 32 * kRowUnit;

// The most rows of an image that one call of `slide_depthwise` writes.
inline constexpr int64_t kMaxBand = 64;

// A dot product takes this many neighbouring bytes at a time: a quad.
inline constexpr int64_t kQuad = 4;

struct Extent {
  int64_t rows;
  int64_t columns;
};

// A matrix of the integers `data - zero_point`.
struct Operand {
  const void* data;
  Element element;
  int64_t zero_point;
  int64_t row_stride;
  int64_t column_stride;  // 0 or 1, except for `copy`.
};

// A matrix whose columns are adjacent.
struct Result {
  void* data;
  Element element;
  int64_t row_stride;
};

// Gives the exact code of an element whose estimate is too close to a rounding boundary.
struct Settler {
  const void* context;
  int64_t (*code)(const void* context, int64_t channel, const int64_t* operands);
};

// offset + the sum of scale * operand, with parameters for each channel. Here and in the two
// roundings, all arrays need slack.
template <class Real>
struct Estimate {
  const Real* scales;
  int64_t term_stride;  // Between the scales of one operand and the next.
  const Real* offsets;
  Settler settler;
};

// code = round(clamp(estimate / divisor, low, high)) + zero_point, unless the clamped value is at
// least the limit away from every integer.
template <class Real>
struct Rounding {
  Estimate<Real> estimate;
  const Real* limits;
  const Real* divisors;  // Null if all are 1.
  const Real* lows;
  const Real* highs;
  const Real* zero_points;
};

// Bytes are rounded in fixed point, where this stands for 1.
inline constexpr int32_t kFixedOne = 1 << 16;
inline constexpr int32_t kFixedLimit = 1 << 30;
inline constexpr int64_t kByteZeroPointLimit = 1 << 13;

struct ByteRange {
  int32_t zero_point;  // From 0 to kByteZeroPointLimit.
  uint8_t low;
  uint8_t high;

  [[gnu::always_inline]] bool spans_bytes() const { return low == 0 && high == UINT8_MAX; }
};

// code = clamp(round(estimate) + zero_point, low, high), unless the estimate, rounded to fixed
// point, is within the margin of a tie.
struct ByteRounding {
  Estimate<float> estimate;  // Times kFixedOne.
  // For products, which save an addition. With these offsets, the whole part of the estimate is the
  // code before its clamp, unless the fraction is at most the window. An exact one is not shifted.
  const float* shifted_offsets;
  const int32_t* windows;  // Less than kFixedOne.
  int32_t widest_margin;   // At most kFixedOne / 2.
  bool is_exact;           // Then a tie is no close call, and goes to even.
  // Column c takes the parameters at c & channel_mask. With 0, they must fill the slack too.
  int64_t channel_mask;
  ByteRange range;
  bool is_bounded = false;  // No estimate exceeds kFixedLimit in magnitude.
};

// A rounding of sums that has no close calls. The bits of sum + addend are read as a float, which
// is fused with the scale and the offset. The low half of the result, as int16, is the code before
// its clamp. These three arrays need slack, as a ByteRounding's do.
struct Fit {
  const int32_t* addends;
  const float* scales;
  const float* offsets;
  const int32_t*
      misfits_before;  // Counts the channels that have no fit, up to each and to the end.
};

struct Requantization {
  Extent extent;
  const Operand* parts;  // Of each term in turn.
  int64_t term_count;
  bool fits_int32;  // Every part does.
  int64_t first_channel;
  int64_t channel_row_stride;
  int64_t channel_column_stride;  // 0 or 1.
  int64_t* scratch;               // An entry for each term.
  Result result;
  // A term is the weighted sum of its parts, and every partial sum is exact in floating point.
  int64_t parts_in_term = 1;
  const int64_t* part_weights = nullptr;  // The first is 1.
};

// Requantizes UInt8 operands that have a column stride of 1 and a zero point of at most
// kByteZeroPointLimit in magnitude. One term is given twice.
struct ByteRequantization {
  enum Kind : uint8_t { OneTerm, TwoTerms, Product } kind;
  Extent extent;
  Operand operands[2];
  int64_t first_channel;
  Result result;
  bool has_one_channel = false;  // For all columns.
};

// The entry for the codes a and b is at a * row_length + b - origin, modulo 2^16.
struct PairTable {
  const uint8_t* entries;
  uint16_t row_length;
  uint16_t origin;
};

// The taps as fewer than 64 groups of equal size, and for each row a bit for each group whose
// codes are known to be 0.
struct ZeroTaps {
  const uint64_t* rows = nullptr;  // Null if none are known.
  int64_t groups = 0;
  int64_t group_size = 0;
};

// Tap t of row r starts at codes + rows[r] + taps[t]. The codes need slack, except for `multiply`,
// which reads just the quads.
struct Windows {
  const uint8_t* codes;
  const int64_t* rows;
  int64_t row_count;
  const int64_t* taps;
  int64_t tap_count;
  ZeroTaps zeros = {};
};

// Square windows over a dense, channels-last image with slack.
struct Band {
  const uint8_t* codes;
  int64_t height;
  int64_t width;
  int64_t channels;
  uint8_t padding;  // The code outside the image.
  int64_t size;     // 3 or 5.
  int64_t stride;   // 1 or 2.
  int64_t top;      // Where the first window starts.
  int64_t left;
  int64_t down;    // How many windows there are: at most kMaxBand,
  int64_t across;  // by any number.
};

// Row r goes to data + rows[r]: as bytes if there is a rounding, else as int32.
struct Sink {
  void* data;
  const int64_t* rows;
  const ByteRounding* rounding;
  int64_t first_channel;
  const Fit* fit = nullptr;  // Stands in for the rounding, where it can.
};

// sum[row][column] = initial[column] + the sum of code * (weight + weight_offsets[column]).
// The caller sees to it that every partial sum fits int32.
struct Product {
  Windows windows;
  int64_t columns;
  // As [panel][quad][panel_columns][kQuad].
  const int8_t* weights;
  int64_t panel_columns;
  const int32_t* initial;         // Needs slack.
  const int32_t* weight_offsets;  // Needs slack. Null if all are zero.
  const int8_t* ones;             // With offsets: a panel that has 1 in place of each weight.
  Sink sink;
};

// One panel of weights. The byte at (k, column) is
// bytes[depth[k] + column * column_stride] + amounts[column] modulo 256, or 0 if depth[k] < 0.
struct Packing {
  const uint8_t* bytes;
  const int64_t* depth;
  int64_t quads;
  int64_t columns;
  int64_t column_stride;
  const uint8_t* amounts;
  int64_t panel_columns;
  int8_t* panel;
};

// sums[o][i][j] = the sum over the taps t of weights[t][i] * values[o][positions[t][i]][j].
struct TapSum {
  const int32_t* values;  // As [outer][length][inner].
  int64_t outer;
  int64_t length;
  int64_t inner;
  int64_t taps;
  int64_t outputs;
  const int32_t* positions;
  const int32_t* weights;
  int32_t* sums;
};

// For each i below `count`, a rising line crosses the tie first_tie + i at (first + i) * inverse.
// Its step i is the next integer after that crossing.
struct Steps {
  int64_t count;
  double first;
  double inverse;
  double first_tie;
  double slope;  // Of other lines, one through each tie at its step.
};

struct StepSurvey {
  double first_step;
  double last_step;
  double farthest;  // That a crossing is from the middle between its step and the integer before.
  double least_intercept;  // Among the other lines.
  double most_intercept;
};

struct Kernels {
  int64_t lanes;              // Panels are a multiple of this wide,
  int64_t max_panel_columns;  // and at most this for `multiply`,
  int64_t depthwise_columns;  // and exactly this for `multiply_depthwise`.
  int64_t tile_rows;          // That `multiply` sums at a time, in its widest panels.

  void (*pack)(const Packing&);
  // A tap is a quad of codes, which all columns share.
  void (*multiply)(const Product&);
  // A tap is a code for each column. Four taps make a quad of weights.
  void (*multiply_depthwise)(const Product&);
  // The same, with the band in place of the product's windows, and a dense sink with no list of
  // rows. Each row of the window is filled up to whole quads with weights of 0.
  void (*slide_depthwise)(const Band&, const Product&);
  // For each column, the largest code among the taps.
  void (*maximum)(const Windows&, int64_t columns, const Sink&);

  // The sum of each row of adjacent columns, which must fit the result: Int32 or Int64.
  void (*sum_each_row)(Extent, const Operand&, const Result&);
  void (*sum_taps)(const TapSum&);

  StepSurvey (*survey_steps)(const Steps&);
  void (*requantize_bytes)(const ByteRequantization&, const ByteRounding&);
  void (*requantize_float)(const Requantization&, const Rounding<float>&);
  void (*requantize_double)(const Requantization&, const Rounding<double>&);
  // code = clamp(round(value / scale) + zero_point, low, high). False if some value is NaN.
  bool (*quantize)(const float* values, int64_t count, float scale, ByteRange, uint8_t* codes);
  // The integers must fit int32. The scales' column stride is 0 or 1.
  void (*dequantize)(Extent, const Operand&, const float* scales, int64_t scale_row_stride,
                     int64_t scale_column_stride, float* values, int64_t row_stride);
  // The table has 256 entries. The codes need slack.
  void (*look_up)(const uint8_t* table, const uint8_t* codes, int64_t count, uint8_t* entries);
  void (*look_up_pairs)(const PairTable&, const uint8_t* first, const uint8_t* second,
                        int64_t count, uint8_t* entries);

  // Writes the integers, which must fit the result's type.
  void (*convert)(Extent, const Operand&, const Result&);
  // Writes the data as it is, with any strides.
  void (*copy)(Extent, const Operand&, const Result&);
};

// The ISA must be one of available_isas().
const Kernels& kernels_for(Isa isa);

extern const Kernels kScalarKernels;
extern const Kernels kAvx2Kernels;
extern const Kernels kAvxVnniKernels;
extern const Kernels kAvx512VnniKernels;
extern const Kernels kNeonKernels;

}  // namespace exactq::kernels
