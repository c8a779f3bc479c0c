#include "oracle/settler.hpp"

#include "graph/interruption.hpp"

namespace exactq::oracle {

template <class Accept>
void Settler::refine(int step, int64_t index, Accept accept) {
  for (int level = 0; level < kPrecisions; ++level) {
    allow_interruption();
    const Effort effort(kFirstPrecision << level, schedule_.is_irrational());
    auto& evaluation = evaluations_[level];
    if (!evaluation) evaluation = std::make_unique<Evaluation<Exact>>(schedule_, *this);
    try {
      if (accept(evaluation->at(step, index))) return;
    } catch (const TooCoarse&) {
      continue;
    }
  }
  throw Undecided("{}: element {} is still open at {} bits of precision",
                  schedule_.site(step).node.label, index, kFirstPrecision << (kPrecisions - 1));
}

Interval Settler::enclose(const Value& real, int64_t index) {
  Interval result = Interval::unknown();
  refine(schedule_.step_of(real), index, [&](const Exact& x) {
    result = x.to_interval();
    return true;
  });
  return result;
}

void Settler::store(int64_t index, Destination& destination, int64_t position) {
  if (schedule_.is_deep()) {
    if (!balls_) balls_ = std::make_unique<Evaluation<Ball>>(schedule_, *this);
    if (destination.store(position, balls_->at(schedule_.output_step(), index))) return;
  }
  refine(schedule_.output_step(), index,
         [&](const Exact& x) { return destination.store(position, x); });
}

}  // namespace exactq::oracle
