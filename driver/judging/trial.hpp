#pragma once

#include <optional>
#include <string>
#include <vector>

#include "driver/cases.hpp"
#include "driver/check_results.hpp"
#include "driver/program.hpp"

namespace exactq::judging {

struct Judgement {
  std::optional<ObservedError> error;  // Nothing if the type or the shape is wrong.
  // Elements that are beyond max_ulp, but where an honest evaluation in floats could be too.
  int64_t excused = 0;
  std::optional<Finding> finding;  // Without its tensor and its witness.
};

// A model on one set of inputs, with its exact results.
class Trial {
 public:
  // Throws what the oracle throws.
  Trial(Model model, std::vector<Tensor> inputs);
  static std::optional<Trial> if_meaningful(Model model, std::vector<Tensor> inputs);

  const Model& model() const { return model_; }
  const std::vector<Tensor>& inputs() const { return inputs_; }
  const Graph& graph() const { return program_.graph(); }
  const std::vector<Region>& regions() const { return program_.regions(); }
  const Tensors& tensors() const { return exact_; }
  const Tensor& exact(size_t output) const { return exact_[graph().outputs[output]]; }

  // An element is wrong only if it is beyond both `max_ulp` and the forward error bound of the
  // model's floats, where each Q on the way may be `max_ulp` off too.
  Judgement judge(size_t output, const Tensor& actual, int64_t max_ulp) const;

  // Other inputs for the same model, which deep layers never get through the model's own.
  std::vector<Tensor> extreme_inputs(uint64_t seed) const;
  // Empty if no tie can be solved for.
  std::vector<Tensor> inputs_at_ties(uint64_t seed) const;

  Case as_case() const;

 private:
  Judgement compare(size_t output, const Tensor& actual, int64_t max_ulp) const;
  std::string ambiguity(size_t output, const Tensor& actual, int64_t max_ulp) const;

  Model model_;
  std::vector<Tensor> inputs_;
  Program program_;
  Tensors exact_;
};

// Nothing if their types or shapes differ.
std::optional<ObservedError> error_between(const Tensor& exact, const Tensor& actual);

}  // namespace exactq::judging
