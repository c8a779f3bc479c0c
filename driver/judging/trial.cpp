#include "driver/judging/trial.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "driver/audit.hpp"
#include "driver/diagnosis.hpp"
#include "driver/judging/verdicts.hpp"
#include "graph/discrete.hpp"
#include "graph/error.hpp"
#include "prover/ties.hpp"

namespace exactq::judging {
namespace {

constexpr int kTiesPerRounding = 8;

// One step can be all that a tensor holds, as in a Softmax of many classes. Zeros are then near.
bool drowns_in_one_step(const Tensor& exact, const Tensor& actual, const ObservedError& error) {
  constexpr int64_t kEnoughToTell = 10;
  return is_integer(exact.type()) && error.max_ulp == 1 && error.differing >= kEnoughToTell &&
         relative_error(exact, actual) >= 1;
}

std::string type_and_shape(const Tensor& tensor) {
  return std::string(name_of(tensor.type())) + to_string(tensor.shape());
}

// MatMulNBits' accuracy_level names the coarsest type that a runtime may compute it in.
std::map<int, DataType> coarser_types_in(const Model& model) {
  const std::map<int64_t, DataType> types{
      {2, DataType::Float16}, {3, DataType::BFloat16}, {4, DataType::Int8}};
  std::map<int, DataType> coarser;
  for (int index = 0; index < std::ssize(model.nodes); ++index) {
    const auto level = model.nodes[index].attributes.find("accuracy_level");
    if (level == model.nodes[index].attributes.end()) continue;
    const auto* number = std::get_if<int64_t>(&level->second);
    if (number != nullptr && types.contains(*number)) coarser[index] = types.at(*number);
  }
  return coarser;
}

Tensors decided_tensors(Program& program, const std::vector<Tensor>& inputs) {
  Tensors tensors = initial_tensors(program.graph(), inputs);
  for (size_t i = 0; i < program.regions().size(); ++i) {
    const Region& region = program.regions()[i];
    if (std::ranges::any_of(region.inputs, [&](ValueId id) { return !tensors[id]; })) continue;
    try {
      tensors[region.output] = program.evaluate(i, tensors);
    } catch (const Undecided&) {
      continue;
    }
  }
  return tensors;
}

}  // namespace

std::optional<ObservedError> error_between(const Tensor& exact, const Tensor& actual) {
  if (exact.type() != actual.type() || exact.shape() != actual.shape()) return std::nullopt;
  return observed_error(exact, actual);
}

Trial::Trial(Model model, std::vector<Tensor> inputs, AtLimit at_limit)
    : model_(std::move(model)), inputs_(std::move(inputs)), program_(model_, inputs_) {
  try {
    exact_ = program_.run_oracle_keeping_all(inputs_);
  } catch (const Undecided&) {
    if (at_limit == AtLimit::Throw) throw;
    exact_ = decided_tensors(program_, inputs_);
  }
}

Comparison Trial::comparison_of(size_t output, const Tensor& actual, int64_t max_ulp,
                                bool is_discrete) const {
  Comparison pair{exact(output), actual, is_discrete ? 0 : max_ulp, is_discrete};
  // The mean of centred values is nothing but rounding, and is rightly judged by their size.
  const ValueId id = graph().outputs[output];
  if (graph().values[id].producer == kNone) return pair;
  const Node& node = graph().producer(id);
  if (std::holds_alternative<op::Reduce>(node.op) && exact_[node.inputs[0]])
    pair.least_size = root_mean_square(exact_[node.inputs[0]]) / 64;
  return pair;
}

void Trial::explain(size_t output, const Tensor& actual, Finding& finding) const {
  const ValueId id = graph().outputs[output];
  if (!graph().ambiguity.empty() && actual.type() == exact(output).type()) {
    finding.kind = Finding::Ambiguity;
    finding.cause = graph().ambiguity;
  } else if (finding.error && graph().values[id].producer != kNone) {
    finding.cause = name_cause(graph(), region_of(graph(), id), exact_, exact(output), actual);
  }
}

std::vector<Judgement> Trial::judge_all(const std::vector<Tensor>& actual, int64_t max_ulp,
                                        Setting setting) const {
  const std::vector<bool> discrete = exact_discrete_values(graph());
  std::vector<Judgement> results(actual.size());
  std::map<size_t, Comparison> open;  // The outputs that need an excuse.
  for (size_t i = 0; i < actual.size(); ++i) {
    if (!actual[i]) continue;
    const bool is_discrete = setting.is_discrete || discrete[graph().outputs[i]];
    results[i].error = error_between(exact(i), actual[i]);
    if (!results[i].error) {
      results[i].finding = {.detail =
                                fmt::format("it is {} where {} is expected",
                                            type_and_shape(actual[i]), type_and_shape(exact(i)))};
    } else if (results[i].error->max_ulp > (is_discrete ? 0 : max_ulp)) {
      open.emplace(i, comparison_of(i, actual[i], max_ulp, is_discrete));
    }
  }
  oracle::Leeway leeway{max_ulp, coarser_types_in(model_), setting.has_wider_inputs};
  const auto weigh_open = [&](auto propagate, auto weigh) {
    std::vector<ValueId> ids;
    for (const auto& [i, pair] : open) ids.push_back(graph().outputs[i]);
    if (ids.empty()) return;
    const auto allowances = propagate(graph(), ids, exact_, leeway);
    auto allowance = allowances.begin();
    for (const auto& [i, pair] : open) weigh(pair, *allowance++, results[i]);
  };
  weigh_open(oracle::possible_bounds, weigh_possible);
  std::erase_if(open, [&](const auto& entry) { return results[entry.first].finding.has_value(); });
  weigh_open(oracle::typical_errors, weigh_typical);
  // Where a step at every Q would drown the values, the floats' own error may still explain it all.
  std::erase_if(open, [&](const auto& entry) { return !results[entry.first].is_blind; });
  leeway.steps = 0;
  weigh_open(oracle::typical_errors,
             [](const Comparison& pair, const auto& errors, Judgement& result) {
               Judgement narrow{result.error};
               weigh_typical(pair, errors, narrow);
               if (narrow.is_right()) result = narrow;
             });
  for (size_t i = 0; i < actual.size(); ++i) {
    if (std::optional<Finding>& finding = results[i].finding) explain(i, actual[i], *finding);
    if (max_ulp == 0 || !actual[i] || !results[i].is_right() ||
        !drowns_in_one_step(exact(i), actual[i], *results[i].error) ||
        !judge(i, actual[i], 0, setting).finding)
      continue;
    results[i].is_blind = true;
    results[i].doubt = fmt::format(
        "{} of {} elements are 1 ULP off, which is no rounding and as much as the values "
        "themselves",
        results[i].error->differing, actual[i].size());
  }
  return results;
}

Judgement Trial::judge(size_t output, const Tensor& actual, int64_t max_ulp,
                       Setting setting) const {
  std::vector<Tensor> outputs(output + 1);
  outputs[output] = actual;
  return judge_all(outputs, max_ulp, setting)[output];
}

std::string Trial::lean_of(size_t output, const Tensor& actual) const {
  const ValueId id = graph().outputs[output];
  if (graph().values[id].producer == kNone) return "";
  return name_lean(graph(), region_of(graph(), id), exact_, exact(output), actual);
}

std::vector<Tensor> Trial::other_inputs(Spread spread, uint64_t seed) const {
  Sampler sampler(graph(), seed);
  std::vector<Tensor> inputs = inputs_;
  for (size_t i = 0; i < inputs.size(); ++i) {
    const ValueId id = graph().inputs[i];
    if (spread >= Spread::Huge ? sampler.saturates(id) : sampler.is_data(id))
      inputs[i] = sampler.sample(id, spread);
  }
  return inputs;
}

std::vector<Tensor> Trial::inputs_in(const Tensors& tensors) const {
  std::vector<Tensor> inputs;
  for (const ValueId id : graph().inputs) inputs.push_back(tensors[id] ? tensors[id] : exact_[id]);
  return inputs;
}

std::vector<std::vector<Tensor>> Trial::inputs_at_hazards() const {
  std::vector<std::vector<Tensor>> sets;
  for (const Region& region : regions()) {
    for (const Tensors& tensors : hazardous_inputs(graph(), region, exact_))
      sets.push_back(inputs_in(tensors));
  }
  return sets;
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
  return inputs_in(tensors);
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
