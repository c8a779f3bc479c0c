#pragma once

#include <filesystem>
#include <limits>

#include "fuzz/judge.hpp"
#include "fuzz/known.hpp"

namespace exactq::fuzz {

struct JudgeOptions;

// A campaign's graph, which depends on these two numbers alone.
using SampleMaker = std::function<Sample(uint64_t seed, uint64_t number)>;
Sample sample_of(uint64_t seed, uint64_t number);

struct CampaignOptions {
  uint64_t seed = 0;
  uint64_t first = 0;  // The number of the first graph.
  // It ends at whichever of these three comes first.
  int64_t graphs = std::numeric_limits<int64_t>::max();
  double seconds = std::numeric_limits<double>::infinity();
  size_t causes = 50;  // That are not known.

  KnownFindings known;  // These are saved and listed, but leave the verdict as it is.

  std::filesystem::path folder;               // For the findings.
  bool saves_all = false;                     // Writes every graph there too, before it is judged.
  std::vector<std::filesystem::path> inputs;  // No case that holds one of these is replaced.

  // Neither is called from two threads at once.
  std::function<void(int64_t graphs, double seconds, size_t causes)> on_progress;
  std::function<void(const SavedFinding&)> on_finding;

  SampleMaker make_sample = sample_of;
  std::string arguments;  // Those that give `exactq fuzz` the same samples and the same judge.

  bool has_enough(const std::vector<Fuzzing::Group>& findings) const;
  std::filesystem::path folder_for(std::string_view kind, uint64_t number) const;
  std::string command_for(uint64_t first_graph, uint64_t count) const;
};

// Judges graphs on as many threads as the caller's oneTBB arena has, each graph on one
// thread. The earliest finding of each cause is shrunk and saved at once. If one cannot be saved,
// it throws BadInput with the command that finds it again.
Fuzzing run_campaign(const CampaignOptions& options, const Judge& judge);

// The options as `exactq fuzz` completes them: 10 seconds unless they have an end, and more causes
// for another runtime.
CampaignOptions completed(CampaignOptions options, const JudgeOptions& judged);

// What `exactq fuzz` does.
Fuzzing run_campaign(const CampaignOptions& options, const JudgeOptions& judged);

}  // namespace exactq::fuzz
