#pragma once

#include <cstdint>
#include <initializer_list>
#include <optional>
#include <span>

#include "driver/random.hpp"

namespace exactq::fuzz {

// Where every generator gets its decisions: from a seed, or from the bytes of libFuzzer or
// RapidCheck. A zero byte is the plainest choice, and bytes that run out continue as zeros.
class Choices {
 public:
  explicit Choices(uint64_t seed) : random_(Random(seed)) {}
  explicit Choices(std::span<const uint8_t> bytes) : bytes_(bytes) {}

  int64_t below(int64_t count);
  int64_t between(int64_t low, int64_t high) { return low + below(high - low + 1); }
  bool one_in(int64_t count) { return below(count) == count - 1; }
  double real(double low, double high);

  template <class T>
  T pick(std::initializer_list<T> options) {
    return options.begin()[below(std::ssize(options))];
  }

  template <class T>
  struct Weighted {
    int weight;  // May be 0, but not for all.
    T value;
  };
  template <class T>
  T weighted(std::initializer_list<Weighted<T>> options) {
    int64_t total = 0;
    for (const Weighted<T>& option : options) total += option.weight;
    const Weighted<T>* option = options.begin();
    for (int64_t rest = below(total); rest >= option->weight; ++option) rest -= option->weight;
    return option->value;
  }

  // For bulk values, which would use up the bytes and hide the structure from mutation.
  Random stream() { return Random(below(1 << 24) + (++streams_ << 24)); }

 private:
  std::optional<Random> random_;
  std::span<const uint8_t> bytes_;
  int64_t streams_ = 0;
};

// The seed of a campaign's graph, which depends on nothing else.
uint64_t seed_of(uint64_t campaign_seed, uint64_t graph_number);

}  // namespace exactq::fuzz
