// With low = min(0, min x) and high = max(0, max x), each step rounded to float32:
//   scale = (high - low) / 255,  zero_point = round(clamp(0 - low / scale, 0, 255)).
// ONNX is silent on an input of zeros alone. Its scale is 1.
#pragma once

#include "oracle/ops/operands.hpp"

namespace exactq::oracle {

inline float dynamic_parameter(op::DynamicParameter::Kind kind, std::span<const float> values) {
  float low = 0;
  float high = 0;
  for (const float value : values) {
    if (std::isnan(value)) return value;
    low = std::min(low, value);
    high = std::max(high, value);
  }
  const float scale = low == high ? 1 : (high - low) / 255;
  if (kind == op::DynamicParameter::Scale) return scale;
  return std::nearbyint(std::clamp(0 - low / scale, 0.0F, 255.0F));
}

template <class Number>
auto formula(const op::DynamicParameter& op, const Operands<Number>& in) {
  const Tensor& x = in.site.tensor(0);
  return [kind = op.kind, values = x.elements<float>()](int64_t) {
    return Number(dynamic_parameter(kind, values));
  };
}

}  // namespace exactq::oracle
