#include "prover/audit/aiming.hpp"

#include "prover/arithmetic/sums.hpp"
#include "prover/solver.hpp"

namespace exactq::prover {

Aim::Aim(const Site& site, const Product& product, Tensors& tensors, int64_t channel, int64_t row)
    : inputs_{site.graph, site.region, tensors},
      product_(product),
      tensors_(tensors),
      channel_(channel),
      row_(row),
      ranges_(product.contraction.depth(), range_of(product.data.type)) {
  read_sources(product, channel, row, sources_);
  read_weights(product, inputs_.tensor(product.weights.codes), channel, weights_);
}

bool Aim::at(int64_t sum) {
  const ValueId codes = product_.data.codes;
  const auto gap = [&] { return sum - sum_at(inputs_, product_, channel_, row_); };
  if (inputs_.value(codes).constant) return gap() == 0;
  std::vector<Unknown> unknowns;
  for (size_t k = 0; k < sources_.size(); ++k) {
    if (sources_[k] == Contraction::kPad || weights_[k] == 0) continue;
    unknowns.push_back(
        {codes, sources_[k], weights_[k], tensors_[codes].integer_at(sources_[k]), ranges_[k]});
  }
  close_gap(std::move(unknowns), gap(), tensors_);
  return gap() == 0;
}

void Aim::saturate_pairs(int sign, int64_t count) {
  if (inputs_.value(product_.data.codes).constant) return;
  const Range codes = range_of(product_.data.type);
  const int64_t zero_point = product_.channels[channel_].weight_zero_point;
  const auto raw = [&](size_t k) { return static_cast<int32_t>(weights_[k] + zero_point); };
  std::vector<std::pair<int32_t, size_t>> pairs;
  for (size_t k = 0; k + 1 < sources_.size(); k += 2) {
    const int32_t excess = pair_excess(255 * (raw(k) + raw(k + 1)));
    // With data of at most 128, no pair leaves int16.
    if (excess != 0) ranges_[k] = ranges_[k + 1] = {codes.low, codes.low + 128};
    if (excess * sign > 0 && sources_[k] != Contraction::kPad &&
        sources_[k + 1] != Contraction::kPad)
      pairs.emplace_back(excess * sign, k);
  }
  std::ranges::sort(pairs, std::greater<>());
  pairs.resize(std::min<int64_t>(count, std::ssize(pairs)));
  for (const auto& [excess, k] : pairs) ranges_[k] = ranges_[k + 1] = {codes.high, codes.high};

  Tensor& data = tensors_[product_.data.codes];
  for (size_t k = 0; k < sources_.size(); ++k) {
    if (sources_[k] != Contraction::kPad)
      data.set_integer(sources_[k],
                       std::clamp(data.integer_at(sources_[k]), ranges_[k].low, ranges_[k].high));
  }
}

}  // namespace exactq::prover
