#include "prover/audit/aiming.hpp"

#include "prover/arithmetic/selection.hpp"
#include "prover/arithmetic/sums.hpp"
#include "prover/solver.hpp"

namespace exactq::prover {

Aim::Aim(const Site& site, const Product& product, Tensors& tensors, int64_t channel, int64_t row)
    : inputs_{site.graph, site.region, tensors},
      product_(product),
      tensors_(tensors),
      channel_(channel),
      row_(row),
      ranges_(product.contraction.depth(), product.data.range),
      codes_(product.contraction.depth(), product.data.zero_points[0]) {
  read_sources(product, channel, row, sources_);
  try {
    read_weights(product, codes_of(inputs_, product.weights), channel, weights_);
  } catch (const NotKnown&) {
    weights_.resize(sources_.size());  // Then every aim is missed.
  }
  for (size_t k = 0; k < sources_.size() && !product.data.is_selection(); ++k) {
    if (sources_[k] != Contraction::kPad)
      codes_[k] = tensors[product.data.codes].integer_at(sources_[k]);
  }
}

void Aim::write(const std::vector<int64_t>& codes) {
  const Factor& data = product_.data;
  if (data.is_selection()) write_selection(inputs_, data, sources_, codes, tensors_);
  for (size_t k = 0; k < codes.size() && !data.is_selection(); ++k) {
    if (codes[k] != codes_[k]) tensors_[data.codes].set_integer(sources_[k], codes[k]);
  }
  codes_ = codes;
}

bool Aim::at(int64_t sum) try {
  if (!product_.data.constant) {
    std::vector<Unknown> unknowns;
    int64_t gap = sum;
    for (int64_t k = 0; k < std::ssize(sources_); ++k) {
      if (sources_[k] == Contraction::kPad || weights_[k] == 0) continue;
      unknowns.push_back({0, k, weights_[k], codes_[k], ranges_[k]});
      gap -= weights_[k] * (codes_[k] - product_.data.zero_points[0]);
    }
    Tensors terms{Tensor::of_integers(DataType::Int64, {std::ssize(codes_)}, codes_)};
    close_gap(std::move(unknowns), gap, terms);
    write(terms[0].integers());
  }
  return sum == sum_at(inputs_, product_, channel_, row_);
} catch (const NotKnown&) {
  return false;
}

void Aim::saturate_pairs(int sign, int64_t count) {
  if (product_.data.constant) return;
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

  std::vector<int64_t> held = codes_;
  for (size_t k = 0; k < sources_.size(); ++k) {
    if (sources_[k] != Contraction::kPad)
      held[k] = std::clamp(held[k], ranges_[k].low, ranges_[k].high);
  }
  write(held);
}

}  // namespace exactq::prover
