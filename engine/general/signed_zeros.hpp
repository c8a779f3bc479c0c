#pragma once

#include <algorithm>

#include "engine/general/general.hpp"

// Enclosures know one zero, which is right for real values. Stored floats have two.
namespace exactq::engine::general {

class SignedZeros {
 public:
  explicit SignedZeros(const plan::Plan& plan);

  // Whether some step divides by a stored -0.
  bool is_divisor(const std::vector<Operand>& slots) const;

  bool watches(plan::Slot slot) const { return std::ranges::count(divisors_, slot) != 0; }

  // If the plan is one operator on stored floats, gives each zero of its result the right sign or
  // makes it a close call.
  void correct(const std::vector<Operand>& slots, Estimator::Result& result) const;

 private:
  enum class Sign : uint8_t {
    Positive,
    OfOperand,
    PositiveUnlessGivenNegativeZero,
    PositiveUnlessAddingNegativeZero,
    Unknown
  };
  static Sign sign_of_zeros(const Operator& op);

  std::vector<plan::Slot> divisors_;
  std::vector<plan::Slot> operands_;
  Sign sign_ = Sign::Positive;
};

}  // namespace exactq::engine::general
