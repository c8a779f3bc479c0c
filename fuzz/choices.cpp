#include "fuzz/choices.hpp"

namespace exactq::fuzz {

int64_t Choices::below(int64_t count) {
  if (random_) return static_cast<int64_t>(random_->below(count));
  uint64_t number = 0;
  for (int64_t rest = count - 1; rest > 0 && !bytes_.empty(); rest >>= 8) {
    number = number << 8 | bytes_.front();
    bytes_ = bytes_.subspan(1);
  }
  return static_cast<int64_t>(number % count);
}

double Choices::real(double low, double high) {
  // A prime, so that the results use every bit of a float.
  constexpr int64_t kSteps = 65521;
  return low + (high - low) * static_cast<double>(below(kSteps)) / kSteps;
}

uint64_t seed_of(uint64_t campaign_seed, uint64_t graph_number) {
  return Random(Random(campaign_seed).next() + graph_number).next();
}

}  // namespace exactq::fuzz
