#include "fuzz/campaign.hpp"

#include <fmt/core.h>
#include <tbb/task_arena.h>

#include "fuzz/findings_folder.hpp"
#include "fuzz/generators/generate.hpp"
#include "fuzz/judges.hpp"
#include "fuzz/search.hpp"
#include "fuzz/signals.hpp"

namespace exactq::fuzz {

std::filesystem::path CampaignOptions::folder_for(std::string_view kind, uint64_t number) const {
  return folder / fmt::format("{}-{}-{}", kind, seed, number);
}

std::string CampaignOptions::command_for(uint64_t first_graph, uint64_t count) const {
  return fmt::format("exactq fuzz --seed {} --first {} --graphs {}{}{}", seed, first_graph, count,
                     arguments.empty() ? "" : " ", arguments);
}

bool CampaignOptions::has_enough(const std::vector<Fuzzing::Group>& findings) const {
  return std::cmp_greater_equal(std::ranges::count(findings, false, &Fuzzing::Group::is_known),
                                causes);
}

Sample sample_of(uint64_t seed, uint64_t number) {
  Choices choose(seed_of(seed, number));
  return generate(choose);
}

Fuzzing run_campaign(const CampaignOptions& options, const Judge& judge) {
  Harvest harvest;
  FindingsFolder folder(options);
  try {
    search(options, judge, harvest,
           [&] { return !options.has_enough(folder.update(harvest.ledger)); });
  } catch (...) {
    // After a failure to save, this names all that the threads have found since.
    folder.update(harvest.ledger);
    throw;
  }
  return {.seed = options.seed,
          .threads = tbb::this_task_arena::max_concurrency(),
          .graphs = harvest.graphs,
          .seconds = harvest.seconds,
          .interrupted = is_interrupted(),
          .findings = folder.update(harvest.ledger),
          .reach = std::move(harvest.reach)};
}

CampaignOptions completed(CampaignOptions options, const JudgeOptions& judged) {
  constexpr double kDefaultSeconds = 10;
  constexpr size_t kMostCausesInARuntime = 2000;
  const CampaignOptions endless;
  if (options.graphs == endless.graphs && options.seconds == endless.seconds)
    options.seconds = kDefaultSeconds;
  if (!judged.runtime.name.empty()) options.causes = kMostCausesInARuntime;
  options.arguments += (options.arguments.empty() ? "" : " ") + arguments_of(judged);
  return options;
}

Fuzzing run_campaign(const CampaignOptions& options, const JudgeOptions& judged) {
  const NamedJudge named = make_judge(judged);
  Fuzzing result = run_campaign(completed(options, judged), named.judge);
  result.engines = named.names;
  return result;
}

}  // namespace exactq::fuzz
