#include "fuzz/search.hpp"

#include <tbb/task_arena.h>

#include <atomic>
#include <chrono>
#include <future>
#include <mutex>

#include "driver/case_folders.hpp"
#include "driver/threads.hpp"
#include "fuzz/findings.hpp"
#include "fuzz/reach.hpp"
#include "fuzz/shrink.hpp"
#include "fuzz/signals.hpp"
#include "graph/interruption.hpp"

namespace exactq::fuzz {
namespace {

class Search {
 public:
  Search(const CampaignOptions& options, const Judge& judge, Harvest& harvest,
         const std::function<bool()>& goes_on)
      : options_(options), judge_(judge), harvest_(harvest), goes_on_(goes_on) {}

  // This thread only watches, so that it can be interrupted whatever the others are doing.
  void run() {
    std::vector<std::future<void>> workers;
    stopping_on_failure([&] {
      try {
        for (int i = 0; i < tbb::this_task_arena::max_concurrency(); ++i)
          workers.push_back(std::async(std::launch::async, [this] { work(); }));
      } catch (const std::system_error&) {
        if (workers.empty()) work_alone();
      }
      const BlockedInterrupts blocked;
      for (const std::future<void>& worker : workers) {
        while (worker.wait_for(std::chrono::milliseconds(20)) != std::future_status::ready)
          allow_interruption();
      }
    });
    for (std::future<void>& worker : workers) worker.get();
    harvest_.seconds = elapsed();
  }

 private:
  using Clock = std::chrono::steady_clock;

  double elapsed() const { return std::chrono::duration<double>(Clock::now() - start_).count(); }
  bool is_stopping() const { return has_failed_ || is_interrupted(); }

  void stopping_on_failure(const std::function<void()>& action) {
    try {
      action();
    } catch (...) {
      has_failed_ = true;
      throw;
    }
  }

  void work() {
    const InterruptionScope scope([this] { return is_stopping(); });
    Reach reach;
    stopping_on_failure([&] { with_threads(1, [&] { judge_graphs(reach); }); });
    const std::lock_guard lock(mutex_);
    add_to(harvest_.reach, reach);
  }

  // Where no thread can be started. The caller's own way to interrupt stays in force.
  void work_alone() {
    judge_graphs(harvest_.reach);
    allow_interruption();
  }

  void judge_graphs(Reach& reach) {
    while (!has_enough_ && !is_stopping() && elapsed() < options_.seconds) {
      const int64_t index = started_++;
      if (index >= options_.graphs) return;
      try {
        allow_interruption();
        judge_graph(options_.first + index, reach);
      } catch (const Interrupted&) {
        return;
      }
    }
  }

  void judge_graph(uint64_t number, Reach& reach) {
    note_graph(options_.seed, number, options_.arguments);
    const Sample sample = options_.make_sample(options_.seed, number);
    if (options_.saves_all)
      save_sample(sample, place_for_case(options_.folder_for("graph", number), options_.inputs));
    const std::optional<Finding> finding = judge_(sample, reach);
    if (count(finding, number)) shrink_and_keep(*finding, number);
  }

  // Says whether there is a finding to shrink.
  bool count(const std::optional<Finding>& finding, uint64_t number) {
    const std::lock_guard lock(mutex_);
    if (++harvest_.graphs % 64 == 0 && options_.on_progress)
      options_.on_progress(harvest_.graphs, elapsed(), causes_);
    return finding && harvest_.ledger.count(finding->cause, number);
  }

  void shrink_and_keep(const Finding& finding, uint64_t number) {
    Finding smallest;
    try {
      smallest = shrink(finding, judge_);
    } catch (...) {
      keep(finding.cause, {number, finding});
      throw;
    }
    keep(finding.cause, {number, std::move(smallest)});
  }

  void keep(const std::string& first_cause, Ledger::Example example) {
    const std::lock_guard lock(mutex_);
    harvest_.ledger.add(first_cause, {.example = std::move(example)});
    causes_ = harvest_.ledger.groups().size();
    if (!goes_on_()) has_enough_ = true;
  }

  const CampaignOptions& options_;
  const Judge& judge_;
  Harvest& harvest_;
  const std::function<bool()>& goes_on_;
  const Clock::time_point start_ = Clock::now();
  std::atomic<int64_t> started_ = 0;
  std::atomic<bool> has_enough_ = false;  // The graphs at hand are still finished.
  std::atomic<bool> has_failed_ = false;
  std::mutex mutex_;
  size_t causes_ = 0;
};

}  // namespace

void search(const CampaignOptions& options, const Judge& judge, Harvest& harvest,
            const std::function<bool()>& goes_on) {
  Search(options, judge, harvest, goes_on).run();
}

}  // namespace exactq::fuzz
