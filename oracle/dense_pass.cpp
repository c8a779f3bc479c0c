#include "oracle/dense_pass.hpp"

#include <array>
#include <map>

#include "oracle/filters/strips.hpp"
#include "oracle/parallel.hpp"
#include "oracle/settler.hpp"

namespace exactq::oracle {
namespace {

constexpr int64_t kElementsInATask = 1 << 13;

template <class Number>
struct Worker {
  Worker(const Schedule& schedule, std::span<const Sweep<Number>> sweeps)
      : settler(schedule), values(schedule, settler, sweeps) {}

  Settler settler;
  Evaluation<Number> values;
  std::optional<StripEstimator> strips;
};

template <class Number>
class DensePass {
 public:
  explicit DensePass(const Schedule& schedule)
      : schedule_(schedule), sweeps_(schedule.size()), workers_(1) {}

  void run(Destination& destination) {
    for (int step = 0; step < schedule_.size(); ++step) {
      multiply(step);
      if (schedule_[step].is_kept) keep(step);
    }
    share(schedule_.output_step(), [&](Worker<Number>& mine, int64_t begin, int64_t end) {
      store_range(mine, begin, end, destination);
    });
  }

 private:
  static constexpr bool kIsDeep = std::is_same_v<Number, Ball>;

  Worker<Number>& worker(int thread) {
    if (!workers_[thread]) workers_[thread] = std::make_unique<Worker<Number>>(schedule_, sweeps_);
    return *workers_[thread];
  }

  // Covers the step's elements with calls of task(worker, begin, end).
  template <class Task>
  void share(int step, Task task) {
    const int64_t count = element_count(schedule_.site(step).output().shape);
    if (is_worth_sharing(count, kElementsInATask)) workers_.resize(thread_count());
    for_ranges(count, kElementsInATask,
               [&](int thread, int64_t begin, int64_t end) { task(worker(thread), begin, end); });
  }

  void store_element(Worker<Number>& mine, int64_t index, Destination& destination) {
    if (!destination.store(index, mine.values.formula(schedule_.output_step()).at(index)))
      mine.settler.store(index, destination, index);
  }

  void store_range(Worker<Number>& mine, int64_t begin, int64_t end, Destination& destination) {
    if constexpr (!kIsDeep) {
      if (StripEstimator::suits(schedule_)) return store_strips(mine, begin, end, destination);
    }
    for (int64_t index = begin; index < end; ++index) store_element(mine, index, destination);
  }

  void store_strips(Worker<Number>& mine, int64_t begin, int64_t end, Destination& destination) {
    if (!mine.strips) mine.strips.emplace(schedule_, sweeps_, mine.values);
    std::array<double, StripEstimator::kLength> codes;
    for (; begin < end; begin += StripEstimator::kLength) {
      const int64_t count = std::min(StripEstimator::kLength, end - begin);
      mine.strips->quantize(begin, std::span(codes).first(count));
      for (int64_t k = 0; k < count; ++k) {
        if (std::isnan(codes[k])) {
          store_element(mine, begin + k, destination);
        } else {
          destination.store_code(begin + k, static_cast<int64_t>(codes[k]));
        }
      }
    }
  }

  void multiply(int step) {
    const Site site = schedule_.site(step);
    const std::optional<Contraction> terms = Contraction::of(site);
    if (!terms) return;
    Evaluation<Number>& values = worker(0).values;
    sweeps_[step].product = DenseProduct(site, *terms, values.operand(step, terms->left.operand),
                                         values.operand(step, terms->right.operand));
  }

  std::shared_ptr<Number[]> elements_of(int step) {
    const Site site = schedule_.site(step);
    std::shared_ptr<Number[]> elements(new Number[element_count(site.output().shape)]);
    share(step, [&](Worker<Number>& mine, int64_t begin, int64_t end) {
      Source<Number>& formula = mine.values.formula(step);
      for (int64_t index = begin; index < end; ++index) elements[index] = formula.at(index);
    });
    return elements;
  }

  void keep(int step) {
    sweeps_[step].elements = elements_of(step);
    live_.emplace(schedule_[step].last_use, step);
    for (; live_.begin()->first <= step; live_.erase(live_.begin())) {
      sweeps_[live_.begin()->second] = {};
    }
  }

  const Schedule& schedule_;
  std::vector<Sweep<Number>> sweeps_;
  std::vector<std::unique_ptr<Worker<Number>>> workers_;
  std::multimap<int, int> live_;  // The kept steps, by their last use.
};

}  // namespace

void run_dense_pass(const Schedule& schedule, Destination& destination) {
  if (schedule.is_deep()) return DensePass<Ball>(schedule).run(destination);
  DensePass<Interval>(schedule).run(destination);
}

}  // namespace exactq::oracle
