#include "driver/judging/trial.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "driver/diagnosis.hpp"
#include "driver/judging/resize.hpp"
#include "driver/samples.hpp"
#include "graph/error.hpp"
#include "graph/ulp.hpp"
#include "oracle/float_error/bounds.hpp"
#include "prover/ties.hpp"

namespace exactq::judging {
namespace {

constexpr int kTiesPerRounding = 8;

std::string type_and_shape(const Tensor& tensor) {
  return std::string(name_of(tensor.type())) + to_string(tensor.shape());
}

}  // namespace

std::optional<ObservedError> error_between(const Tensor& exact, const Tensor& actual) {
  if (exact.type() != actual.type() || exact.shape() != actual.shape()) return std::nullopt;
  return observed_error(exact, actual);
}

Trial::Trial(Model model, std::vector<Tensor> inputs)
    : model_(std::move(model)),
      inputs_(std::move(inputs)),
      program_(model_, inputs_),
      exact_(program_.run_oracle_keeping_all(inputs_)) {}

Judgement Trial::compare(size_t output, const Tensor& actual, int64_t max_ulp) const {
  const Tensor& expected = exact(output);
  Judgement result{error_between(expected, actual)};
  if (!result.error) {
    result.finding =
        Finding{.detail = fmt::format("it is {} where {} is expected", type_and_shape(actual),
                                      type_and_shape(expected))};
    return result;
  }
  if (result.error->max_ulp <= max_ulp) return result;

  const std::vector<oracle::FloatBounds> bounds =
      oracle::float_bounds(graph(), graph().outputs[output], exact_, max_ulp);
  int64_t wrong = 0;
  int64_t worst = 0;
  const auto distance = [&](int64_t i) { return std::abs(ulp_distance(expected, actual, i)); };
  for (int64_t i = 0; i < expected.size(); ++i) {
    if (distance(i) <= max_ulp) continue;
    if (bounds[i].admits(actual.real_at(i))) {
      ++result.excused;
    } else if (++wrong == 1 || distance(i) > distance(worst)) {
      worst = i;
    }
  }
  if (wrong == 0) return result;
  result.finding =
      Finding{.detail = fmt::format(
                  "{} of {} elements are wrong; {} is {:.9g} where {:.9g} is exact, and "
                  "rounding allows {:.9g} to {:.9g}",
                  wrong, expected.size(), to_string(coordinates_of(worst, expected.shape())),
                  actual.real_at(worst), expected.real_at(worst), bounds[worst].low + 0.0,
                  bounds[worst].high + 0.0),
              .error = result.error};
  return result;
}

std::string Trial::ambiguity(size_t output, const Tensor& actual, int64_t max_ulp) const {
  std::string_view reason = graph().ambiguity;
  if (std::optional<Model> other = with_integer_lengths(model_, graph())) {
    const std::optional<Trial> trial = Trial::if_meaningful(std::move(*other), inputs_);
    if (trial && !trial->compare(output, actual, max_ulp).finding) {
      return "Resize with align_corners and scales takes the output's length as an integer, "
             "where ONNX's own tests leave it unrounded";
    }
    if (trial && reason.empty()) reason = trial->graph().ambiguity;
  }
  return std::string(reason);
}

Judgement Trial::judge(size_t output, const Tensor& actual, int64_t max_ulp) const {
  Judgement result = compare(output, actual, max_ulp);
  if (!result.finding || !result.error) return result;
  const ValueId id = graph().outputs[output];
  if (std::string cause = ambiguity(output, actual, max_ulp); !cause.empty()) {
    result.finding->kind = Finding::Ambiguity;
    result.finding->cause = std::move(cause);
  } else if (graph().values[id].producer != kNone) {
    result.finding->cause =
        name_cause(graph(), region_of(graph(), id), exact_, exact(output), actual);
  }
  return result;
}

std::vector<Tensor> Trial::extreme_inputs(uint64_t seed) const {
  Sampler sampler(graph(), seed);
  std::vector<Tensor> inputs = inputs_;
  for (size_t i = 0; i < inputs.size(); ++i) {
    const ValueId id = graph().inputs[i];
    if (sampler.is_data(id)) inputs[i] = sampler.sample(id, Spread::Edges);
  }
  return inputs;
}

std::vector<Tensor> Trial::inputs_at_ties(uint64_t seed) const {
  if (regions().size() != 1) return {};
  const Lowered lowered = lower_region(graph(), regions()[0], exact_);
  if (!lowered.plan) return {};
  Tensors tensors = exact_;
  for (const ValueId id : graph().inputs) tensors[id] = tensors[id].clone();
  std::mt19937_64 random(seed);
  if (prover::steer_to_ties(graph(), *lowered.plan, kTiesPerRounding, random, tensors) == 0)
    return {};
  std::vector<Tensor> inputs;
  for (const ValueId id : graph().inputs) inputs.push_back(tensors[id]);
  return inputs;
}

std::optional<Trial> Trial::if_meaningful(Model model, std::vector<Tensor> inputs) {
  try {
    return Trial(std::move(model), std::move(inputs));
  } catch (const Error&) {
    return std::nullopt;
  }
}

Case Trial::as_case() const {
  Case result{model_, {{inputs_}}};
  for (size_t i = 0; i < model_.outputs.size(); ++i)
    result.data_sets[0].outputs.push_back(exact(i));
  return result;
}

}  // namespace exactq::judging
