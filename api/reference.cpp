#include "api/reference.hpp"

#include "driver/diagnosis.hpp"
#include "driver/inputs.hpp"
#include "driver/judging/trial.hpp"
#include "driver/judging/verdicts.hpp"
#include "graph/default_arithmetic.hpp"
#include "graph/error.hpp"
#include "graph/ulp.hpp"

namespace exactq {
namespace {

using judging::Trial;

// Any difference is a finding.
judging::Judgement difference_at(const Trial& trial, size_t output, const Tensor& actual) {
  const Tensor& exact = trial.exact(output);
  const std::optional<ObservedError> error = judging::error_between(exact, actual);
  if (!error) return trial.judge(output, actual, 0);
  if (error->differing == 0) return {};
  const int64_t worst = difference_between(exact, actual).worst;
  Finding finding{.detail = fmt::format("{} is {:.10g} where {:.10g} is exact",
                                        to_string(coordinates_of(worst, exact.shape())),
                                        actual.real_at(worst), exact.real_at(worst)),
                  .error = error};
  const Graph& graph = trial.graph();
  if (const ValueId id = graph.outputs[output]; graph.values[id].producer != kNone)
    finding.cause = name_cause(graph, region_of(graph, id), trial.tensors(), exact, actual);
  return {.finding = finding};
}

template <class FindFault>
Check check_outputs(const Model& model, const std::vector<Tensor>& outputs, int64_t max_ulp,
                    FindFault find_fault) {
  const DefaultArithmetic arithmetic;
  Check check{
      .form = Check::Dump, .model = "the oracle", .subject = "the outputs", .max_ulp = max_ulp};
  if (outputs.size() != model.outputs.size()) {
    check.findings.push_back({.detail = fmt::format("{} outputs were given, but the model has {}",
                                                    outputs.size(), model.outputs.size())});
  } else {
    for (size_t i = 0; i < outputs.size(); ++i) {
      judging::Judgement judgement{.finding = Finding{.detail = "the tensor has no value"}};
      if (outputs[i]) judgement = find_fault(i);
      if (judgement.doubt.empty()) {
        ++check.scope.judged;
      } else {
        check.regions.push_back({.output = model.outputs[i].name, .reason = judgement.doubt});
      }
      std::optional<Finding>& finding = judgement.finding;
      if (!finding) continue;
      finding->tensor = model.outputs[i].name;
      check.findings.push_back(std::move(*finding));
    }
  }
  check.scope.regions = std::ssize(model.outputs);
  judging::conclude(check);
  return check;
}

}  // namespace

Reference::Reference(Model model, std::vector<Tensor> inputs) {
  const DefaultArithmetic arithmetic;
  check_inputs(model, inputs);
  trial_ = std::make_shared<Trial>(std::move(model), std::move(inputs));
  for (size_t i = 0; i < trial_->model().outputs.size(); ++i) outputs_.push_back(trial_->exact(i));
}

Check Reference::compare(const std::vector<Tensor>& outputs) const {
  return check_outputs(trial_->model(), outputs, 0,
                       [&](size_t i) { return difference_at(*trial_, i, outputs[i]); });
}

Check Reference::judge(const std::vector<Tensor>& outputs, int64_t max_ulp) const {
  return check_outputs(trial_->model(), outputs, max_ulp,
                       [&](size_t i) { return trial_->judge(i, outputs[i], max_ulp); });
}

}  // namespace exactq
