#include "engine/general/quantize.hpp"

#include <cmath>

#include "engine/general/map_chunks.hpp"
#include "engine/general/movement.hpp"
#include "engine/general/steps.hpp"

namespace exactq::engine::general {
namespace {

bool is_valid_scale(const Tensor& scale) {
  return std::ranges::all_of(scale.reals(), [](double x) { return x != 0 && std::isfinite(x); });
}

template <class T>
real::Bounds<T> limits_of(DataType type) {
  return {static_cast<T>(range_of(type).low), static_cast<T>(range_of(type).high)};
}

bool quantize_in_float(const std::vector<Operand>& operands, Operand& result,
                       const real::Kernels& kernels) {
  const auto limits = limits_of<float>(result.codes.type());
  const auto compute = [&](auto in, float* out, float*, int64_t count) {
    return kernels.floats.quantize(in[0], in[1], in[2], limits, out, count);
  };
  return map_chunks<float>(operands, result, kernels, compute);
}

// The quotient is rounded to double before it is rounded to `precision`, which does no harm:
// (1) A boundary m between two values of `precision` has at most 25 bits and the scale s has 24, so
//     m * s has at most 49, and x at most 32.
// (2) So x is either m * s or a relative 2^-49 from it, which rounding to 53 bits cannot bridge.
bool quantize_in_double(const std::vector<Operand>& operands, DataType precision, Operand& result,
                        const real::Kernels& kernels) {
  const auto limits = limits_of<double>(result.codes.type());
  const auto compute = [&](auto in, double* out, double*, int64_t count) {
    const double one = 1;
    kernels.doubles.binary(real::Binary::Div, in[0], in[1], out, count);
    if (precision != DataType::Float64) {
      kernels.round_to_format(format_for_kernels(precision), out, count);
    }
    return kernels.doubles.quantize({out}, {&one, true}, in[2], limits, out, count);
  };
  return map_chunks<double>(operands, result, kernels, compute);
}

}  // namespace

Operand spread(const Operand& parameter, op::Granularity granularity, const Shape& shape) {
  const Tensor& codes = parameter.codes;
  if (codes.size() == 1) return {codes.reshaped({}), parameter.zero_point};
  if (granularity.block_size == 0) {
    Shape along_axis(shape.size() - granularity.axis, 1);
    along_axis.front() = codes.size();
    return {codes.reshaped(std::move(along_axis)), parameter.zero_point};
  }
  std::vector<int64_t> blocks(shape[granularity.axis]);
  for (int64_t i = 0; i < std::ssize(blocks); ++i) blocks[i] = i / granularity.block_size;
  return {take(codes, granularity.axis, blocks, shape), parameter.zero_point};
}

bool quantize(const op::Quantize& op, const std::vector<Operand>& operands, Operand& result,
              const real::Kernels& kernels) {
  const DataType data = operands[0].codes.type();
  const DataType scale = operands[1].codes.type();
  if (data == DataType::Float64 || scale == DataType::Float64 || is_integer(scale) ||
      is_integer(op.precision) || bit_width(op.precision) < 16 ||
      !is_valid_scale(operands[1].codes)) {
    return false;
  }
  const Shape& shape = result.codes.shape();
  const std::vector<Operand> spread_out{operands[0], spread(operands[1], op.granularity, shape),
                                        spread(operands[2], op.granularity, shape)};
  return is_float(data) && op.precision == DataType::Float32 && bit_width(result.codes.type()) <= 16
             ? quantize_in_float(spread_out, result, kernels)
             : quantize_in_double(spread_out, op.precision, result, kernels);
}

std::optional<Operand> dynamic_parameter(const plan::Step& step, real::Bounds<double> values) {
  constexpr float kSteps = 255;
  if (std::isnan(values.low)) return std::nullopt;
  const float low = std::min(0.0F, static_cast<float>(values.low));
  const float high = std::max(0.0F, static_cast<float>(values.high));
  const float scale = low == high ? 1 : (high - low) / kSteps;
  if (scale == 0 || std::isinf(scale)) return std::nullopt;
  const float zero_point = std::nearbyint(std::clamp(0 - low / scale, 0.0F, kSteps));
  const bool is_scale = applies<op::DynamicParameter>(step, op::DynamicParameter::Scale);
  Operand result{Tensor(step.type, step.shape)};
  result.codes.set_real(0, is_scale ? scale : zero_point);
  return result;
}

}  // namespace exactq::engine::general
