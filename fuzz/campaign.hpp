#pragma once

#include <filesystem>
#include <limits>

#include "fuzz/judge.hpp"
#include "fuzz/known.hpp"

namespace exactq::fuzz {

struct CampaignOptions {
  uint64_t seed = 0;
  uint64_t first = 0;  // The number of the first graph.
  // It ends at whichever of these three comes first.
  int64_t graphs = std::numeric_limits<int64_t>::max();
  double seconds = std::numeric_limits<double>::infinity();
  size_t causes = 50;

  KnownFindings known;  // These are saved and listed, but leave the verdict as it is.

  std::filesystem::path folder;  // For the findings.
  bool saves_all = false;        // Writes every graph there too, before it is judged.

  // Neither is called from two threads at once.
  std::function<void(int64_t graphs, double seconds, size_t causes)> on_progress;
  std::function<void(const SavedFinding&)> on_finding;
};

// A campaign's graph, which depends on these two numbers alone.
Sample sample_of(uint64_t seed, uint64_t number);

// Judges generated graphs on all threads of the caller's oneTBB arena, each graph on one thread.
// The first finding of each cause is shrunk and saved at once.
Fuzzing run_campaign(const CampaignOptions& options, const Judge& judge);

}  // namespace exactq::fuzz
