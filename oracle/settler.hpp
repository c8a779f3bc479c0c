#pragma once

#include <array>
#include <memory>

#include "oracle/destination.hpp"
#include "oracle/evaluation.hpp"

namespace exactq::oracle {

// Decides single elements in Exact numbers, doubling the precision until that succeeds. Throws
// Undecided past the last precision. In a deep region it tries balls first. For one thread.
class Settler {
 public:
  explicit Settler(const Schedule& schedule) : schedule_(schedule) {}

  // An element of a real value, or NoMeaning. Unknown only if it is past the range of doubles.
  Interval enclose(const Value& real, int64_t index);

  // Puts the output's element `index` at `position`.
  void store(int64_t index, Destination& destination, int64_t position);

 private:
  static constexpr int kFirstPrecision = 128;
  static constexpr int kPrecisions = 6;

  template <class Accept>
  void refine(int step, int64_t index, Accept accept);

  const Schedule& schedule_;
  std::unique_ptr<Evaluation<Ball>> balls_;
  std::array<std::unique_ptr<Evaluation<Exact>>, kPrecisions> evaluations_;
};

}  // namespace exactq::oracle
