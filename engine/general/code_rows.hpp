#pragma once

#include <functional>
#include <memory>
#include <optional>
#include <variant>

#include "engine/general/enclosure.hpp"
#include "engine/general/shortcut.hpp"

namespace exactq::engine::general {

// A plan that takes 8-bit codes on one scale through a Softmax, a LogSoftmax or a Normalize of
// their last axes to 8-bit codes. Each row is estimated in float, and again in double if that
// leaves an element open.
class CodeRows : public Shortcut {
 public:
  // Gives the value of a slot that is constant, and else null.
  using Constants = std::function<const Enclosure*(plan::Slot)>;

  // `slot` is what the plan's Decide takes. Null if the plan is of another kind.
  static std::unique_ptr<CodeRows> match(const plan::Plan& plan, plan::Slot slot,
                                         const Constants& constants, const real::Kernels& kernels);

  // False if the codes turn out to be wider.
  bool fill(const std::vector<Operand>& slots, Tensor& output,
            CloseCalls& close_calls) const override;

 private:
  struct Softmax {
    real::SoftmaxParameters<float> floats;
    real::SoftmaxParameters<double> doubles;
  };
  // The gain and the bias are in steps of the output.
  struct Normalize {
    double epsilon;
    double largest_bias;
    Operand gain;
    Operand bias;
    Operand float_gain;
    Operand float_bias;
  };
  template <class T>
  class Pass;

  static std::optional<Softmax> softmax_of(bool logarithm, double scale, double output_scale,
                                           const real::Kernels& kernels);
  static std::optional<Normalize> normalize_of(float epsilon, double scale, const Enclosure& gain,
                                               const Enclosure& bias, double output_scale,
                                               const real::Kernels& kernels);

  const real::Kernels* kernels_;
  plan::Slot input_;
  int64_t length_;
  int64_t at_once_;  // Rows.
  DataType type_;
  int64_t zero_point_;
  std::variant<Softmax, Normalize> operator_;
};

}  // namespace exactq::engine::general
