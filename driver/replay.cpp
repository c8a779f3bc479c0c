#include "driver/replay.hpp"

#include <algorithm>

#include "driver/cases.hpp"
#include "driver/older_meaning.hpp"
#include "driver/runtime/command.hpp"
#include "graph/error.hpp"
#include "graph/files.hpp"

namespace exactq {
namespace {

namespace fs = std::filesystem;

void note(CaseResult& result, CaseResult::Outcome outcome, std::string detail) {
  if (outcome <= result.outcome) return;
  result.outcome = outcome;
  result.detail = std::move(detail);
}

std::vector<fs::path> cases_below(const fs::path& folder) {
  std::vector<fs::path> found = find_cases(folder);
  if (found.empty()) {
    throw BadInput("{} holds no case, which is a folder with model.onnx and test_data_set_0",
                   folder.string());
  }
  return found;
}

// It names a folder beside the source that does not exist yet.
std::string command_to_record(const fs::path& source) {
  const std::string stem = fs::proximate(source) == "." ? fs::canonical(source).string()
                                                        : fs::proximate(source).string();
  std::string folder = fmt::format("{}-v{}", stem, kMeaningVersion);
  for (int repeat = 2; fs::exists(folder); ++repeat)
    folder = fmt::format("{}-v{}-{}", stem, kMeaningVersion, repeat);
  return fmt::format("exactq replay {} --record {}", runtime::for_a_shell(source.string()),
                     runtime::for_a_shell(folder));
}

// What an older case has recorded is not wrong, if the meaning has changed under it.
void note_difference(const Case& loaded, const fs::path& source, const DataSet& set, size_t output,
                     const std::string& difference, CaseResult& result) {
  if (result.outcome == CaseResult::Failed) return;
  const int version = meaning_version_of(loaded.model);
  const std::string change =
      version == kMeaningVersion
          ? ""
          : changes_since(version, loaded.model, Program(loaded.model, set.inputs).graph(),
                          set.inputs)[output];
  if (change.empty()) return note(result, CaseResult::Failed, difference);
  note(result, CaseResult::Undecided,
       fmt::format("it was not recorded under version {} of the meaning, in which {}; that can "
                   "explain {}. To record it again: {}",
                   kMeaningVersion, change, difference, command_to_record(source)));
}

void replay_on(const Case& loaded, const fs::path& source, const SessionOptions& engine,
               const ReplayOptions& options, CaseResult& result, OracleShare& work) {
  Session session(loaded.model, engine);
  Execution execution;
  for (size_t set = 0; set < loaded.data_sets.size(); ++set) {
    const std::vector<Tensor> outputs = session.run(loaded.data_sets[set].inputs);
    execution = session.execution();
    for (size_t i = 0; i < outputs.size(); ++i) {
      if (const auto difference = describe_difference(loaded.data_sets[set].outputs[i], outputs[i],
                                                      options.tolerance)) {
        note_difference(
            loaded, source, loaded.data_sets[set], i,
            fmt::format("output {} of data set {}, on {}: {}", loaded.model.outputs[i].name, set,
                        execution.engine, *difference),
            result);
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

CaseResult replay_case(const fs::path& folder, const fs::path& source, const ReplayOptions& options,
                       OracleShare& work) {
  CaseResult result{.path = folder.string()};
  try {
    const Case loaded = load_case(folder);
    meaning_version_of(loaded.model);  // Refuses a later one.
    for (const SessionOptions& engine : options.engines)
      replay_on(loaded, source, engine, options, result, work);
  } catch (const BadInput& error) {
    note(result, CaseResult::Invalid, error.what());
  } catch (const Error& error) {
    note(result, CaseResult::Undecided, error.what());
  }
  return result;
}

// Nothing if the case needs no change, or if it cannot be replayed; replaying its copy says why.
std::optional<Case> under_todays_meaning(const fs::path& folder) try {
  Case older = load_case(folder);
  bool is_changed = false;
  const int version = meaning_version_of(older.model);
  for (DataSet& set : older.data_sets) {
    const Program program(older.model, set.inputs);
    const std::vector<std::string> changes =
        changes_since(version, older.model, program.graph(), set.inputs);
    if (std::ranges::all_of(changes, &std::string::empty)) continue;
    is_changed = true;
    const std::vector<Tensor> outputs = program.run_oracle(set.inputs);
    for (size_t i = 0; i < outputs.size(); ++i) {
      if (!changes[i].empty()) set.outputs[i] = outputs[i];
    }
  }
  return is_changed ? std::optional(std::move(older)) : std::nullopt;
} catch (const Error&) {
  return std::nullopt;
}

}  // namespace

void record_again(const fs::path& source, const fs::path& folder) {
  const std::vector<fs::path> cases = cases_below(source);
  write_new_folder(folder, [&](const fs::path& draft) {
    for (const fs::path& each : cases) {
      const fs::path place = each == source ? draft : draft / each.lexically_relative(source);
      if (const std::optional<Case> renewed = under_todays_meaning(each)) {
        save_case(*renewed, place);
      } else {
        copy_case(each, place);
      }
    }
  });
}

Replay replay(const std::vector<fs::path>& folders, const ReplayOptions& options) {
  Replay result{.bit_for_bit = options.tolerance.is_exact()};
  for (const SessionOptions& engine : options.engines) {
    check_available(engine.isa);
    result.engines.emplace_back(engine.engine == EngineKind::Oracle ? "oracle"
                                                                    : name_of(engine.isa));
  }
  std::vector<std::pair<fs::path, fs::path>> cases;  // Each with the folder that it is below.
  for (const fs::path& source : folders) {
    for (const fs::path& folder : cases_below(source)) cases.emplace_back(folder, source);
  }
  for (const auto& [folder, source] : cases) {
    options.progress("replaying cases", result.cases.size(), cases.size());
    const CaseResult& replayed =
        result.cases.emplace_back(replay_case(folder, source, options, result.work));
    result.worst = std::max(result.worst, replayed.outcome);
    result.passed += replayed.outcome == CaseResult::Passed ? 1 : 0;
  }
  result.verdict = result.worst == CaseResult::Passed   ? Verdict::Tested
                   : result.worst == CaseResult::Failed ? Verdict::Refuted
                                                        : Verdict::Undecided;
  return result;
}

}  // namespace exactq
