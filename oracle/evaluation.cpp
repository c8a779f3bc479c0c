#include "oracle/evaluation.hpp"

#include "oracle/cache.hpp"
#include "oracle/formulas.hpp"
#include "oracle/stored.hpp"

namespace exactq::oracle {
namespace {

constexpr int kMaxRecursion = 256;

// Thrown for an element that lies too deep to compute by recursion. Evaluation::at() computes it
// first, so that it is remembered, and then starts again.
template <class Number>
struct Postponed {
  Source<Number>* source;
  int64_t index;
};

template <class Number>
class StoredSource final : public Source<Number> {
 public:
  explicit StoredSource(const Tensor& tensor) : elements_(tensor) {}
  Number at(int64_t index) override { return elements_.number<Number>(index); }

 private:
  Stored elements_;
};

template <class Number>
class SweptSource final : public Source<Number> {
 public:
  explicit SweptSource(const Sweep<Number>& sweep) : sweep_(sweep) {}
  Number at(int64_t index) override { return sweep_.elements[index]; }

 private:
  const Sweep<Number>& sweep_;
};

template <class Number>
class RememberingSource final : public Source<Number> {
 public:
  RememberingSource(Source<Number>& formula, int formula_depth, bool latest_suffices, int& depth)
      : formula_(formula),
        formula_depth_(formula_depth),
        latest_suffices_(latest_suffices),
        depth_(depth) {}

  Number at(int64_t index) override {
    if (!latest_suffices_) return all_.get(index, [&] { return compute(index); });
    if (index != latest_index_) {
      latest_ = compute(index);
      latest_index_ = index;
    }
    return latest_;
  }

 private:
  Number compute(int64_t index) {
    if (depth_ > kMaxRecursion) throw Postponed<Number>{this, index};
    depth_ += formula_depth_;
    Number x = formula_.at(index);
    depth_ -= formula_depth_;
    return x;
  }

  Source<Number>& formula_;
  int formula_depth_;
  bool latest_suffices_;
  int& depth_;
  Cache<Number> all_;
  int64_t latest_index_ = -1;
  Number latest_{};
};

}  // namespace

template <class Number>
Evaluation<Number>::Evaluation(const Schedule& schedule, Settler& settler,
                               std::span<const Sweep<Number>> sweeps) {
  steps_.reserve(schedule.size());
  operands_.reserve(3 * schedule.size());
  owned_.reserve(3 * schedule.size());
  for (int step = 0; step < schedule.size(); ++step) {
    const Site site = schedule.site(step);
    const size_t first_operand = operands_.size();
    for (int k = 0; k < site.input_count(); ++k) {
      operands_.push_back(site.input(k).real
                              ? steps_[schedule.step_of(site.input(k))].reader
                              : own(std::make_unique<StoredSource<Number>>(site.tensor(k))));
    }
    const Operands<Number> operands{site, std::span(operands_).subspan(first_operand),
                                    schedule.is_filtered(),
                                    sweeps.empty() ? nullptr : &sweeps[step].product};
    auto formula = source_for(operands, settler);

    Source<Number>* reader = formula.get();
    if (schedule[step].is_kept && sweeps.empty()) {
      reader = own(std::make_unique<RememberingSource<Number>>(*formula, schedule[step].depth,
                                                               schedule.latest_suffices(), depth_));
    } else if (schedule[step].is_kept) {
      reader = own(std::make_unique<SweptSource<Number>>(sweeps[step]));
    }
    steps_.push_back({std::move(formula), reader, first_operand});
  }
}

template <class Number>
Number Evaluation<Number>::at(int step, int64_t index) {
  std::vector<Postponed<Number>> postponed;
  while (true) {
    depth_ = 0;
    try {
      if (postponed.empty()) return steps_[step].reader->at(index);
      postponed.back().source->at(postponed.back().index);
      postponed.pop_back();
    } catch (const Postponed<Number>& element) {
      postponed.push_back(element);
    }
  }
}

template class Evaluation<Interval>;
template class Evaluation<Ball>;
template class Evaluation<Exact>;

}  // namespace exactq::oracle
