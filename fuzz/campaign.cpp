#include "fuzz/campaign.hpp"

#include <fmt/core.h>
#include <tbb/task_arena.h>
#include <tbb/task_group.h>

#include <atomic>
#include <chrono>
#include <mutex>

#include "driver/threads.hpp"
#include "fuzz/findings.hpp"
#include "fuzz/generators/generate.hpp"
#include "fuzz/reach.hpp"
#include "fuzz/shrink.hpp"
#include "fuzz/signals.hpp"

namespace exactq::fuzz {
namespace {

class Campaign {
 public:
  Campaign(const CampaignOptions& options, const Judge& judge) : options_(options), judge_(judge) {}

  Fuzzing run() && {
    result_.seed = options_.seed;
    result_.threads = tbb::this_task_arena::max_concurrency();
    tbb::task_group workers;
    for (int i = 0; i < result_.threads; ++i)
      workers.run([&] { with_threads(1, [&] { work(); }); });
    workers.wait();
    result_.seconds = elapsed();
    result_.graphs = judged_;
    result_.interrupted = is_interrupted();
    for (const auto& [cause, seen] : first_causes_)
      result_.findings[seen.group].count += seen.count;
    std::ranges::sort(result_.findings, {}, &Fuzzing::Group::graph);
    return std::move(result_);
  }

 private:
  using Clock = std::chrono::steady_clock;

  struct Seen {
    int64_t count = 0;
    size_t group = 0;
  };

  double elapsed() const { return std::chrono::duration<double>(Clock::now() - start_).count(); }

  std::filesystem::path folder_for(std::string_view kind, uint64_t number) const {
    return options_.folder / fmt::format("{}-{}-{}", kind, options_.seed, number);
  }

  void work() {
    Reach reach;
    try {
      while (!is_over_ && !is_interrupted() && elapsed() < options_.seconds) {
        const int64_t index = started_++;
        if (index >= options_.graphs) break;
        judge_graph(options_.first + index, reach);
      }
    } catch (...) {
      is_over_ = true;
      throw;
    }
    const std::lock_guard lock(mutex_);
    add_to(result_.reach, reach);
  }

  void judge_graph(uint64_t number, Reach& reach) {
    note_graph(options_.seed, number);
    const Sample sample = sample_of(options_.seed, number);
    if (options_.saves_all) save_sample(sample, folder_for("graph", number));
    if (std::optional<Finding> finding = judge_(sample, reach)) record(std::move(*finding), number);
    if (++judged_ % 64 == 0 && options_.on_progress) {
      const std::lock_guard lock(mutex_);
      options_.on_progress(judged_, elapsed(), result_.findings.size());
    }
  }

  // Causes that differ at first often turn out the same once they are shrunk.
  void record(Finding finding, uint64_t number) {
    std::unique_lock lock(mutex_);
    Seen& seen = first_causes_[finding.cause];
    if (++seen.count > 1) return;
    lock.unlock();
    finding = shrink(std::move(finding), judge_);
    lock.lock();
    std::vector<Fuzzing::Group>& groups = result_.findings;
    seen.group =
        std::ranges::find(groups, finding.cause,
                          [](const Fuzzing::Group& group) { return group.finding.cause; }) -
        groups.begin();
    if (seen.group < groups.size()) return;
    groups.push_back({save_finding(finding, folder_for("finding", number)), number});
    groups.back().is_known = options_.known.contains(finding.cause);
    if (options_.on_finding && !groups.back().is_known) options_.on_finding(groups.back().finding);
    if (groups.size() >= options_.causes) is_over_ = true;
  }

  const CampaignOptions& options_;
  const Judge& judge_;
  const Clock::time_point start_ = Clock::now();
  std::atomic<int64_t> started_ = 0;
  std::atomic<int64_t> judged_ = 0;
  std::atomic<bool> is_over_ = false;
  std::mutex mutex_;
  std::map<std::string, Seen> first_causes_;
  Fuzzing result_;
};

}  // namespace

Sample sample_of(uint64_t seed, uint64_t number) {
  Choices choose(seed_of(seed, number));
  return generate(choose);
}

Fuzzing run_campaign(const CampaignOptions& options, const Judge& judge) {
  return Campaign(options, judge).run();
}

}  // namespace exactq::fuzz
