#pragma once

#include <algorithm>
#include <vector>

#include "prover/arithmetic/product.hpp"

// The integer sums of a product, without its bias.
namespace exactq::prover {

struct Summation {
  bool saturates_pairs = false;
  bool pads_with_code_zero = false;
};

// Whether the product has the types and the form for which AVX2 kernels use vpmaddubsw.
bool uses_pair_sums(const Product& product);

// By how much a sum of two products of raw codes is past int16.
inline int32_t pair_excess(int32_t pair) { return pair - std::clamp(pair, -32768, 32767); }

// A channel's weights less their zero point, in the order of its terms.
void read_weights(const Product& product, const Tensor& codes, int64_t channel,
                  std::vector<int32_t>& weights);

// The same for one channel after another, which is quicker if they are a matrix's columns.
class WeightReader {
 public:
  WeightReader(const Product& product, Tensor codes)
      : product_(product), codes_(std::move(codes)) {}

  // Valid until the next call.
  const std::vector<int32_t>& operator()(int64_t channel);

 private:
  const Product& product_;
  Tensor codes_;
  int64_t first_ = 0;
  std::vector<std::vector<int32_t>> block_;
};

// Each term's element of the data's codes, or Contraction::kPad.
void read_sources(const Product& product, int64_t channel, int64_t row,
                  std::vector<int64_t>& sources);

// Both throw NotKnown if an operand lies between two codes.
int64_t sum_at(const Site& site, const Product& product, int64_t channel, int64_t row,
               Summation summation = {});

// Int64, in the shape of the product's sum.
Tensor sums_of(const Site& site, const Product& product, Summation summation = {});

}  // namespace exactq::prover
