#pragma once

#include <optional>
#include <variant>

#include "engine/general/formula.hpp"

namespace exactq::engine::general {

// A plan that takes 8-bit codes on one scale through a Softmax or a Normalize of their last axes to
// 8-bit codes. Each row is estimated in float, and again in double if that leaves an element open.
class CodeRows {
 public:
  // `ids` has the node in `formula` of each of the plan's enclosures and leaves.
  static std::optional<CodeRows> match(const plan::Plan& plan, const std::vector<Formula::Id>& ids,
                                       const Formula& formula);

  // Nothing if the codes turn out to be wider.
  std::optional<Estimator::Result> run(const std::vector<Operand>& slots) const;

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

  static std::optional<Softmax> softmax_of(double scale, double output_scale,
                                           const real::Kernels& kernels);
  static std::optional<Normalize> normalize_of(float epsilon, double scale, const Enclosure& gain,
                                               const Enclosure& bias, double output_scale,
                                               const real::Kernels& kernels);

  const real::Kernels* kernels_;
  plan::Slot input_;
  int64_t length_;
  DataType type_;
  int64_t zero_point_;
  std::variant<Softmax, Normalize> operator_;
};

}  // namespace exactq::engine::general
