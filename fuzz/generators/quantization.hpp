#pragma once

#include "fuzz/generators/draft.hpp"

namespace exactq::fuzz {

inline constexpr int64_t kWholeTensor = -1;

// The parameters of a Q or a DQ, which are already in the model.
struct Quantization {
  DataType type = DataType::UInt8;
  int64_t axis = kWholeTensor;
  int64_t block_size = 0;
  Tensor scale;
  Tensor zero_point;
  std::string scale_name;
  std::string zero_point_name;  // "" if it is omitted.

  bool is_per_tensor() const { return axis == kWholeTensor; }
  // Which scale and zero point an element of a tensor of that shape takes.
  int64_t index_for(int64_t element, const Shape& shape) const;
};
using QuantizationPointer = std::shared_ptr<const Quantization>;

// What a consumer asks of the parameters; the rest is left to chance.
struct Wish {
  std::optional<DataType> type;
  int64_t channel_axis = kWholeTensor;  // Of weights, which often have parameters along it.
  // For the integer operators: a stated zero point, and no axis but the channels'.
  bool is_strict = false;
};

inline bool is_byte(DataType type) { return type == DataType::UInt8 || type == DataType::Int8; }
Wish strict_bytes(Choices& choose, int64_t channel_axis = kWholeTensor);

// Parameters under which codes about span `extent`.
QuantizationPointer choose_quantization(Draft& draft, const Shape& shape, Extent extent,
                                        const Wish& wish = {});

// The first scale of its quantization.
inline double step_of(const Flow& x) { return x.quantization->scale.real_at(0); }

// What codes over their type's whole range stand for.
Extent extent_of(const Quantization& quantization);

Flow quantize(Draft& draft, const Flow& x, QuantizationPointer quantization);
// Chooses the parameters: new ones, or those that x had before.
Flow quantize(Draft& draft, const Flow& x);
// Floats are left as they are.
Flow dequantize(Draft& draft, const Flow& x);

}  // namespace exactq::fuzz
