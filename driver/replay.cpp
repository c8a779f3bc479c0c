#include "driver/replay.hpp"

#include <algorithm>

#include "driver/cases.hpp"
#include "graph/error.hpp"

namespace exactq {
namespace {

void note(CaseResult& result, CaseResult::Outcome outcome, std::string detail) {
  if (outcome <= result.outcome) return;
  result.outcome = outcome;
  result.detail = std::move(detail);
}

void replay_on(const Case& loaded, const SessionOptions& engine, const ReplayOptions& options,
               CaseResult& result, OracleShare& work) {
  Session session(loaded.model, engine);
  Execution execution;
  for (size_t set = 0; set < loaded.data_sets.size(); ++set) {
    const std::vector<Tensor> outputs = session.run(loaded.data_sets[set].inputs);
    execution = session.execution();
    for (size_t i = 0; i < outputs.size(); ++i) {
      if (const auto difference = describe_difference(loaded.data_sets[set].outputs[i], outputs[i],
                                                      options.tolerance)) {
        note(result, CaseResult::Failed,
             fmt::format("output {} of data set {}, on {}: {}", loaded.model.outputs[i].name, set,
                         execution.engine, *difference));
      }
    }
    for (const RegionResult& region : execution.regions) {
      if (options.strict && !region.lowered) {
        note(result, CaseResult::Undecided,
             fmt::format("{} is not lowered: {}", region.output, region.reason));
      }
    }
  }
  work.elements += execution.work.elements;
  work.by_oracle += execution.work.by_oracle;
  if (result.regions.empty()) result.regions = std::move(execution.regions);
}

CaseResult replay_case(const std::filesystem::path& folder, const ReplayOptions& options,
                       OracleShare& work) {
  CaseResult result{.path = folder.string()};
  try {
    const Case loaded = load_case(folder);
    for (const SessionOptions& engine : options.engines)
      replay_on(loaded, engine, options, result, work);
  } catch (const BadInput& error) {
    note(result, CaseResult::Invalid, error.what());
  } catch (const Error& error) {
    note(result, CaseResult::Undecided, error.what());
  }
  return result;
}

}  // namespace

Replay replay(const std::vector<std::filesystem::path>& folders, const ReplayOptions& options) {
  Replay result{.bit_for_bit = options.tolerance.is_exact()};
  for (const SessionOptions& engine : options.engines) {
    check_available(engine.isa);
    result.engines.emplace_back(engine.engine == EngineKind::Oracle ? "oracle"
                                                                    : name_of(engine.isa));
  }
  std::vector<std::filesystem::path> cases;
  for (const std::filesystem::path& folder : folders) {
    const std::vector<std::filesystem::path> found = find_cases(folder);
    if (found.empty()) {
      throw BadInput("{} holds no case, which is a folder with model.onnx and test_data_set_0",
                     folder.string());
    }
    cases.insert(cases.end(), found.begin(), found.end());
  }
  for (const std::filesystem::path& folder : cases) {
    options.progress("replaying cases", result.cases.size(), cases.size());
    const CaseResult& replayed =
        result.cases.emplace_back(replay_case(folder, options, result.work));
    result.worst = std::max(result.worst, replayed.outcome);
    result.passed += replayed.outcome == CaseResult::Passed ? 1 : 0;
  }
  result.verdict = result.worst == CaseResult::Passed   ? Verdict::Tested
                   : result.worst == CaseResult::Failed ? Verdict::Refuted
                                                        : Verdict::Undecided;
  return result;
}

}  // namespace exactq
