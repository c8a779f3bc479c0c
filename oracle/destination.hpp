#pragma once

#include "oracle/numbers/derived.hpp"
#include "oracle/site.hpp"

namespace exactq::oracle {

// The tensor for a node's stored output, and the one rounding that takes a result into it.
// - Floats round to nearest, ties to even, and overflow as the type and `saturate` say.
// - Integers truncate and wrap. ONNX is silent on the rest: an infinity saturates, and NaN has no
//   meaning.
class Destination {
 public:
  Destination(const Site& site, Shape shape);

  // False, with nothing written, if `x` is too wide to tell how it rounds.
  template <class Number>
  bool store(int64_t position, const Number& x) {
    if (is_float_) return store_float(position, x);
    const std::optional<uint64_t> bits = truncated_bits(x);
    if (!bits) return store_special_integer(position, x);
    set_wrapped(position, *bits);
    return true;
  }

  // An integer that the type holds.
  void store_code(int64_t position, int64_t code) {
    if (mask_ <= UINT8_MAX) {
      tensor_.elements<uint8_t>()[position] = static_cast<uint8_t>(code);
    } else {
      tensor_.set_integer(position, code);
    }
  }

  Tensor& tensor() { return tensor_; }

 private:
  template <class Number>
  bool store_float(int64_t position, const Number& x) {
    const std::optional<double> rounded = round_to_format(x, format_);
    if (rounded) set_float(position, *rounded);
    return rounded.has_value();
  }

  bool store_special_integer(int64_t, const auto&) { return false; }
  bool store_special_integer(int64_t position, const Exact& x);
  void set_float(int64_t position, double value);

  void set_wrapped(int64_t position, uint64_t bits) {
    store_code(position, static_cast<int64_t>(((bits & mask_) ^ sign_bit_) - sign_bit_));
  }

  Site site_;
  Tensor tensor_;
  bool is_float_;
  FloatFormat format_{};
  bool saturates_ = false;
  uint64_t mask_ = 0;
  uint64_t sign_bit_ = 0;  // Zero for an unsigned type.
};

}  // namespace exactq::oracle
