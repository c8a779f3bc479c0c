#include "oracle/dense_pass.hpp"

#include <map>

#include "oracle/parallel.hpp"
#include "oracle/settler.hpp"

namespace exactq::oracle {
namespace {

constexpr int64_t kElementsInATask = 1 << 13;

struct Worker {
  Worker(const Schedule& schedule, std::span<const Sweep> sweeps)
      : settler(schedule), intervals(schedule, settler, sweeps) {}

  Settler settler;
  Evaluation<Interval> intervals;
};

class DensePass {
 public:
  explicit DensePass(const Schedule& schedule)
      : schedule_(schedule), sweeps_(schedule.size()), workers_(1) {}

  void run(Destination& destination) {
    for (int step = 0; step < schedule_.size(); ++step) {
      multiply(step);
      if (schedule_[step].is_kept) keep(step);
    }
    sweep(schedule_.output_step(), [&](Worker& worker, int64_t index, Interval x) {
      if (!destination.store(index, x)) worker.settler.store(index, destination, index);
    });
  }

 private:
  Worker& worker(int thread) {
    if (!workers_[thread]) workers_[thread] = std::make_unique<Worker>(schedule_, sweeps_);
    return *workers_[thread];
  }

  template <class Take>
  void sweep(int step, Take take) {
    const int64_t count = element_count(schedule_.site(step).output().shape);
    if (is_worth_sharing(count, kElementsInATask)) workers_.resize(thread_count());
    for_ranges(count, kElementsInATask, [&](int thread, int64_t begin, int64_t end) {
      Worker& mine = worker(thread);
      Source<Interval>& formula = mine.intervals.formula(step);
      for (int64_t index = begin; index < end; ++index) take(mine, index, formula.at(index));
    });
  }

  void multiply(int step) {
    const Site site = schedule_.site(step);
    const std::optional<Contraction> terms = Contraction::of(site);
    if (!terms) return;
    Evaluation<Interval>& intervals = worker(0).intervals;
    sweeps_[step].product = DenseProduct(site, *terms, intervals.operand(step, terms->left.operand),
                                         intervals.operand(step, terms->right.operand));
  }

  void keep(int step) {
    const int64_t count = element_count(schedule_.site(step).output().shape);
    Interval* const elements = new Interval[count];
    sweeps_[step].elements.reset(elements);
    sweep(step, [=](Worker&, int64_t index, Interval x) { elements[index] = x; });

    live_.emplace(schedule_[step].last_use, step);
    for (; live_.begin()->first <= step; live_.erase(live_.begin())) {
      sweeps_[live_.begin()->second] = {};
    }
  }

  const Schedule& schedule_;
  std::vector<Sweep> sweeps_;
  std::vector<std::unique_ptr<Worker>> workers_;
  std::multimap<int, int> live_;  // The kept steps, by their last use.
};

}  // namespace

void run_dense_pass(const Schedule& schedule, Destination& destination) {
  DensePass(schedule).run(destination);
}

}  // namespace exactq::oracle
