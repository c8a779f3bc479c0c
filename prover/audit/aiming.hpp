#pragma once

#include <vector>

#include "prover/arithmetic/product.hpp"

// Solves for data that give one element of a product a chosen sum.
namespace exactq::prover {

class Aim {
 public:
  // `tensors` holds the region's inputs, and owns the data's codes, which are written in place.
  Aim(const Site& site, const Product& product, Tensors& tensors, int64_t channel, int64_t row);

  // The elements of the data's codes that the sum depends on; some may be Contraction::kPad.
  const std::vector<int64_t>& sources() const { return sources_; }

  // Comes as near as it can, and says whether it got there.
  bool at(int64_t sum);

  // Makes every pair saturate that can do so in the direction of `sign`, but at most `count`, the
  // worst first. Later calls of at() leave those pairs alone, and make no other pair saturate.
  void saturate_pairs(int sign, int64_t count);

 private:
  void write(const std::vector<int64_t>& codes);

  const Site inputs_;
  const Product& product_;
  Tensors& tensors_;
  int64_t channel_;
  int64_t row_;
  std::vector<int64_t> sources_;
  std::vector<int32_t> weights_;
  // For each term.
  std::vector<Range> ranges_;
  std::vector<int64_t> codes_;
};

}  // namespace exactq::prover
