#pragma once

#include <bit>
#include <cstdint>
#include <vector>

#include "oracle/numbers/interval.hpp"

namespace exactq::oracle {

// Remembers a costly function's results, for `count` arguments that may well be the few values of
// one DQ. Only intervals are quick enough to compare.
template <class Number>
class Memo {
 public:
  explicit Memo(int64_t /*count*/) {}
  Number operator()(const Number& x, auto function) { return function(x); }
};

template <>
class Memo<Interval> {
 public:
  explicit Memo(int64_t count) : is_worthwhile_(count >= kSlots) {}

  Interval operator()(Interval x, auto function) {
    if (!is_worthwhile_ || x.is_unknown()) return function(x);
    if (slots_.empty()) slots_.resize(kSlots, {Interval::unknown(), Interval::unknown()});
    constexpr uint64_t kMixer = 0x9E3779B97F4A7C15;
    Slot& slot = slots_[(bits(x.low) ^ bits(x.low) >> 29) * kMixer >> (64 - kSlotBits)];
    if (bits(slot.argument.low) != bits(x.low) || bits(slot.argument.high) != bits(x.high))
      slot = {x, function(x)};
    return slot.result;
  }

 private:
  static constexpr int kSlotBits = 11;
  static constexpr int64_t kSlots = 1 << kSlotBits;

  struct Slot {
    Interval argument;
    Interval result;
  };

  // Bits tell the two zeros apart.
  static uint64_t bits(double x) { return std::bit_cast<uint64_t>(x); }

  bool is_worthwhile_;
  std::vector<Slot> slots_;
};

}  // namespace exactq::oracle
