#pragma once

#include <optional>
#include <string>
#include <vector>

#include "driver/cases.hpp"
#include "driver/check_results.hpp"
#include "driver/judging/allowance.hpp"
#include "driver/program.hpp"
#include "driver/samples.hpp"

namespace exactq::judging {

// What a piece of a model does not show of its place in the whole.
struct Setting {
  bool is_discrete = false;       // Its output holds indices or truth values.
  bool has_wider_inputs = false;  // A runtime may have kept its 16-bit float inputs in float32.
};

// A model on one set of inputs, with its exact results.
class Trial {
 public:
  // What to do with a region in which the oracle reaches its limit of work. If it is skipped, its
  // tensor and those after it are empty.
  enum class AtLimit : uint8_t { Throw, Skip };

  // Throws what the oracle throws.
  Trial(Model model, std::vector<Tensor> inputs, AtLimit at_limit = AtLimit::Throw);
  static std::optional<Trial> if_meaningful(Model model, std::vector<Tensor> inputs);

  const Model& model() const { return model_; }
  const std::vector<Tensor>& inputs() const { return inputs_; }
  const Graph& graph() const { return program_.graph(); }
  const std::vector<Region>& regions() const { return program_.regions(); }
  const Tensors& tensors() const { return exact_; }
  const Tensor& exact(size_t output) const { return exact_[graph().outputs[output]]; }

  // By the rule of allowance.hpp, where each Q on the way may be `max_ulp` off too.
  Judgement judge(size_t output, const Tensor& actual, int64_t max_ulp, Setting setting = {}) const;
  // The same for all outputs at once, but those that are left empty.
  std::vector<Judgement> judge_all(const std::vector<Tensor>& actual, int64_t max_ulp,
                                   Setting setting = {}) const;

  // How an output that is within its allowance errs systematically; empty if it does not.
  std::string lean_of(size_t output, const Tensor& actual) const;

  // Other inputs for the same model, which deep layers never get through the model's own.
  std::vector<Tensor> other_inputs(Spread spread, uint64_t seed) const;
  // Those on which `audit` finds that a bias or an accumulator does not fit.
  std::vector<std::vector<Tensor>> inputs_at_hazards() const;
  // Empty if no tie can be solved for.
  std::vector<Tensor> inputs_at_ties(uint64_t seed) const;

  Case as_case() const;

 private:
  Comparison comparison_of(size_t output, const Tensor& actual, int64_t max_ulp,
                           bool is_discrete) const;
  void explain(size_t output, const Tensor& actual, Finding& finding) const;
  std::vector<Tensor> inputs_in(const Tensors& tensors) const;

  Model model_;
  std::vector<Tensor> inputs_;
  Program program_;
  Tensors exact_;
};

// Nothing if their types or shapes differ.
std::optional<ObservedError> error_between(const Tensor& exact, const Tensor& actual);

}  // namespace exactq::judging
