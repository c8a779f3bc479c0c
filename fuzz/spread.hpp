#pragma once

#include <chrono>

#include "fuzz/findings_folder.hpp"
#include "fuzz/judges.hpp"
#include "fuzz/records.hpp"

// A campaign in ranges of graphs, which other processes judge. Tasks and their results are text,
// and carrying them is up to the caller.
namespace exactq::fuzz {

// The side that has the folder. For one thread.
class SpreadCampaign {
 public:
  // Goes on from what the folder holds. Throws BadInput if that has other settings.
  SpreadCampaign(const CampaignOptions& options, JudgeOptions judged, int64_t range_size);
  SpreadCampaign(const SpreadCampaign&) = delete;

  // For a range that is neither covered nor handed out. Nothing if the campaign needs no more.
  std::optional<std::string> next_task();
  // The command that judges a task's graphs.
  std::string command_for(std::string_view task) const;

  // Merges the result of a task, and saves the campaign.
  void add(std::string_view result);

  Fuzzing result(int threads) const;

 private:
  void show_findings();
  std::filesystem::path file() const { return options_.folder / "campaign.json"; }
  double elapsed() const;

  const CampaignOptions options_;
  const JudgeOptions judged_;
  const int64_t range_size_;
  std::optional<std::chrono::steady_clock::time_point> start_;  // Of the first task.
  Record record_;
  double earlier_seconds_ = 0;
  uint64_t next_ = options_.first;
  FindingsFolder folder_{options_};
  std::vector<Fuzzing::Group> findings_;
};

// The other side. It writes no file.
std::string run_task(std::string_view task, const JudgeOptions& judged);

}  // namespace exactq::fuzz
