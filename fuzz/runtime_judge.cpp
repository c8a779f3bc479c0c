#include "fuzz/runtime_judge.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <mutex>
#include <regex>
#include <set>
#include <sstream>

#include "driver/judging/runtime.hpp"
#include "driver/runtime/command.hpp"
#include "fuzz/reach.hpp"
#include "graph/error.hpp"

namespace exactq::fuzz {
namespace {

using judging::Form;
using judging::Trial;
using RuntimeFinding = exactq::Finding;

// A trial takes milliseconds; after a crash it takes a restart, and a hang the whole timeout.
int64_t trials_for(RuntimeFinding::Kind kind) {
  return kind == RuntimeFinding::Hang ? 6 : kind == RuntimeFinding::Crash ? 60 : 1000;
}

std::string operators_of(const Model& model) {
  std::set<std::string> types;
  for (const ModelNode& node : model.nodes) types.insert(node.op_type);
  std::set<std::string> others = types;
  for (const char* type : {"QuantizeLinear", "DequantizeLinear", "Constant"}) others.erase(type);
  return fmt::format("{}", fmt::join(others.empty() ? types : others, "+"));
}

// What is unusual in a model's quantization. Shrinking removes what a fault does not need.
std::string traits_of(const Trial& trial) {
  std::set<std::string> traits;
  for (const Node& node : trial.graph().nodes) {
    const auto* quantize = std::get_if<op::Quantize>(&node.op);
    const auto* dequantize = std::get_if<op::Dequantize>(&node.op);
    if (quantize == nullptr && dequantize == nullptr) continue;
    const op::Granularity granularity = quantize ? quantize->granularity : dequantize->granularity;
    if (granularity.axis != op::Granularity::kPerTensor)
      traits.insert(granularity.block_size == 0 ? fmt::format("axis {}", granularity.axis)
                                                : "blocked");
    const Tensor& scale = trial.tensors()[node.inputs[1]];
    if (std::ranges::any_of(scale.reals(), [](double x) { return x < 0; }))
      traits.insert("negative scale");
    if (scale && scale.type() != DataType::Float32) traits.emplace(name_of(scale.type()));
  }
  return traits.empty() ? "" : fmt::format(" ({})", fmt::join(traits, ", "));
}

// A runtime's message without names and numbers, which vary among the cases of one fault.
std::string gist_of(const std::string& detail) {
  constexpr size_t kLongest = 120;
  static const std::regex kVariable(R"('[^']*'|"[^"]*"|\([^ ]*\)|\S*\d\S*|[^\w\s])");
  const std::string message = detail.substr(detail.find(':', detail.find("the runtime")) + 1);
  std::istringstream words(std::regex_replace(message, kVariable, " "));
  std::string gist;
  for (std::string word; words >> word && gist.size() < kLongest;)
    gist += (gist.empty() ? "" : " ") + word;
  return gist;
}

// The name of a known mistake, which a cause starts with.
std::string mistake_in(const std::string& cause) {
  return cause.starts_with("matches") ? "" : cause.substr(0, cause.find_first_of(",:"));
}

Finding finding_of(const RuntimeFinding& found, Form form, const Trial& trial) {
  Finding finding{.kind = Finding::Mismatch,
                  .detail = {found.tensor + (found.tensor.empty() ? "" : ", ") + found.detail},
                  .sample = {trial.model(), trial.inputs()},
                  .most_trials = trials_for(found.kind)};
  const std::string operators = operators_of(trial.model());
  if (found.kind == RuntimeFinding::Refusal) {
    finding.kind = Finding::Failure;
    finding.cause = "refusal: " + gist_of(found.detail);
  } else if (found.kind != RuntimeFinding::WrongValue) {
    finding.signature = found.kind == RuntimeFinding::Hang ? "hang" : "crash";
    finding.cause = fmt::format("{}: {}", finding.signature, operators);
  } else if (!found.error) {
    finding.signature = "wrong type or shape";
    finding.cause = fmt::format("{}: {}", finding.signature, operators);
  } else {
    finding.signature = mistake_in(found.cause);
    finding.cause = fmt::format(
        "wrong values{}: {}{}",
        form == Form::Alone || trial.regions().size() == 1 ? "" : " when fused", operators,
        finding.signature.empty() ? traits_of(trial) : ": " + finding.signature);
    finding.detail.push_back(fmt::format(
        "{:.3g}% differ, by up to {} ULP; mean signed error {:+.3g} ULP",
        100 * found.error->share(), found.error->max_ulp, found.error->mean_signed_ulp));
    if (!found.cause.empty()) finding.detail.push_back("cause: " + found.cause);
  }
  return finding;
}

// Lends each caller an adapter, and starts another only when all are busy.
class AdapterPool {
 public:
  explicit AdapterPool(RuntimeOptions options) : options_(std::move(options)) {}

  std::unique_ptr<runtime::Adapter> take() {
    if (const std::lock_guard lock(mutex_); !idle_.empty()) {
      std::unique_ptr<runtime::Adapter> adapter = std::move(idle_.back());
      idle_.pop_back();
      return adapter;
    }
    return std::make_unique<runtime::Adapter>(options_);
  }

  void give_back(std::unique_ptr<runtime::Adapter> adapter) {
    const std::lock_guard lock(mutex_);
    idle_.push_back(std::move(adapter));
  }

 private:
  RuntimeOptions options_;
  std::mutex mutex_;
  std::vector<std::unique_ptr<runtime::Adapter>> idle_;
};

std::optional<Finding> judge_on(runtime::Adapter& adapter, int64_t max_ulp, const Sample& sample,
                                Reach& reach) {
  const std::optional<Trial> whole = Trial::if_meaningful(sample.model, sample.inputs);
  reach.meaningless_graphs += whole ? 0 : 1;
  // Shrinking would otherwise end at constants, which take another path through a runtime.
  if (!whole || whole->regions().empty()) {
    ++reach.idle_graphs;
    return std::nullopt;
  }
  note_model(sample, whole->graph(), reach);
  for (const Region& region : whole->regions())
    note_output(whole->graph(), region, whole->tensors(), reach);

  std::optional<Finding> finding;
  const auto keep = [&](RuntimeFinding& found, Form form, const Trial& trial) {
    if (found.kind != RuntimeFinding::Ambiguity) finding = finding_of(found, form, trial);
  };
  const Check check = judging::judge_runtime(
      adapter, *whole, {.max_ulp = max_ulp, .is_thorough = false, .on_finding = keep});
  reach.unsupported_graphs += check.verdict == Verdict::Undecided ? 1 : 0;
  return finding;
}

}  // namespace

NamedJudge runtime_judge(const RuntimeOptions& options, int64_t max_ulp) {
  const auto pool = std::make_shared<AdapterPool>(options);
  std::unique_ptr<runtime::Adapter> first = pool->take();
  const std::string name = first->name();
  pool->give_back(std::move(first));

  const auto judge = [=](const Sample& sample, Reach& reach) {
    std::unique_ptr<runtime::Adapter> adapter = pool->take();
    std::optional<Finding> finding = judge_on(*adapter, max_ulp, sample, reach);
    pool->give_back(std::move(adapter));
    if (finding) add_reproducer(*finding, options, max_ulp);
    return finding;
  };
  return {judge, {name}};
}

void add_reproducer(Finding& finding, const RuntimeOptions& options, int64_t max_ulp) {
  if (options.function) {
    // No command reaches a function. This one shows what the outputs should be.
    finding.replay = "replay {0}";
    finding.call = options.call;
    return;
  }
  static const std::regex kBrace("[{}]");
  finding.replay = "check {0}/model.onnx --input-dir {0}/test_data_set_0 " +
                   std::regex_replace(runtime::arguments_of(options, max_ulp), kBrace, "$&$&");
  finding.files[std::string(runtime::kReproducer)] = runtime::reproducer_for(options);
}

}  // namespace exactq::fuzz
