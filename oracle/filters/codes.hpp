#pragma once

#include <memory>
#include <vector>

#include "oracle/ops/movement.hpp"
#include "oracle/ops/quantize.hpp"

namespace exactq::oracle {

// The real number code * scale.
struct ScaledCode {
  int64_t code;
  double scale;

  // Exact for two elements of Codes: 17 bits of code and 24 of scale in each.
  ScaledCode operator*(ScaledCode other) const { return {code * other.code, scale * other.scale}; }
};

// Whether the node only rearranges its first operand, or pads it with zeros.
bool only_rearranges(const Site& site);

// An operand that is a Dequantize of integers of at most 16 bits, perhaps rearranged.
class Codes {
 public:
  // Null if the operand is anything else.
  static std::unique_ptr<Codes> of(const Site& site, int operand);
  Codes(const Site& dequantize, const Shape& shape, std::vector<Site> moves);

  // The code less its zero point.
  ScaledCode at(int64_t index) {
    for (const Site& move : moves_) {
      const Origin origin = origin_in(*move.as<op::Move>(), index);
      if (origin.operand != 0)
        return {0, parameters_.count() > 0 ? parameters_.in_slot(0).scale : 1};
      index = origin.index;
    }
    const auto [scale, zero_point] = parameters_.of(index);
    return {static_cast<int64_t>(codes_[index] - zero_point), scale};
  }

  // Calls visit(index, its exact value) for each element of an operand that is_in_order().
  template <class Visit>
  void for_each_real(Visit visit) const {
    parameters_.for_each([&](int64_t index, Parameters::Pair pair) {
      visit(index, (codes_[index] - pair.zero_point) * pair.scale);
    });
  }
  bool is_in_order() const { return moves_.empty(); }

  int bits() const { return bit_width(dequantize_.input(0).type); }
  bool has_one_scale() const { return parameters_.count() == 1; }
  bool scale_is_constant_along(const std::vector<int>& axes);

  // Every code less its zero point, as int16, for codes of at most 8 bits.
  Tensor centred();

 private:
  Site dequantize_;
  const Shape& shape_;
  std::vector<Site> moves_;  // From the operand back to the Dequantize.
  Stored codes_;
  Parameters parameters_;
};

// A sum that adds the codes of consecutive terms on one scale as integers, and scales them once.
template <class Number>
class CodeSum {
 public:
  void add(ScaledCode term) {
    if (term.scale != pending_.scale || std::abs(pending_.code) > int64_t{1} << 62) {
      sum_ = total();
      pending_ = {0, term.scale};
    }
    pending_.code += term.code;
  }

  Number total() const {
    if (pending_.code == 0) return sum_;
    return sum_ + Number::of_integer(pending_.code, true) * Number(pending_.scale);
  }

 private:
  Number sum_{0.0};
  ScaledCode pending_{0, 0};
};

}  // namespace exactq::oracle
