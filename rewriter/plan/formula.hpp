#pragma once

#include <vector>

#include "graph/array.hpp"
#include "graph/data_type.hpp"
#include "graph/rational.hpp"

// A Requantize step in whole numbers alone. The exporter fits it, and the prover checks it.
namespace exactq::plan {

// floor((offset + the sum of factors[i] * operand i) / divisor), with a positive divisor.
struct Quotient {
  std::vector<BigInt> factors;
  BigInt offset;
  BigInt divisor;
};

// clamp(base + the sum of the quotients). One quotient rounds a value that is never a tie. Two
// count the steps up to even codes and those up to odd codes, which treat a tie differently.
struct Formula {
  struct Channel {
    std::vector<Quotient> quotients;  // Equally many in each channel.
    BigInt base;
    Range clamp;
  };
  Array<Channel> channels;
  // If so, no numerator is negative, and int64 holds every product and partial sum. If not, all
  // divisors are one power of two, and the sums are worked out in several words.
  bool fits_one_word = true;
};

}  // namespace exactq::plan
