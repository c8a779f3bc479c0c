#include "prover/arithmetic/sums.hpp"

#include <limits>
#include <span>

#include "prover/arithmetic/selection.hpp"

namespace exactq::prover {
namespace {

// Calls `function` with the elements of a tensor of codes.
template <class Function>
void with_codes(const Tensor& codes, Function function) {
  if (element_size(codes.type()) == 1) {
    is_signed(codes.type()) ? function(codes.elements<int8_t>())
                            : function(codes.elements<uint8_t>());
  } else {
    is_signed(codes.type()) ? function(codes.elements<int16_t>())
                            : function(codes.elements<uint16_t>());
  }
}

// A few terms of every channel at a time. Their rows of a matrix then stay in the cache, even if
// they are a power of two apart.
void read_channels(const Product& product, const Tensor& codes, int64_t first_channel,
                   std::span<std::vector<int32_t>> channels) {
  constexpr size_t kTerms = 8;
  const std::vector<int64_t>& offsets = product.contraction.weight_offsets();
  const bool is_moved = !product.weights.moves.empty();
  std::vector<int64_t> firsts;
  for (std::vector<int32_t>& weights : channels) {
    weights.resize(offsets.size());
    firsts.push_back(product.contraction.first_weight(first_channel + std::ssize(firsts)));
  }
  const bool is_spread = !offsets.empty() && offsets.back() >= std::ssize(offsets);
  const size_t terms = is_spread ? kTerms : offsets.size();
  with_codes(codes, [&](auto elements) {
    for (size_t begin = 0; begin < offsets.size(); begin += terms) {
      const size_t end = std::min(begin + terms, offsets.size());
      for (size_t i = 0; i < channels.size(); ++i) {
        const auto zero_point =
            static_cast<int32_t>(product.channels[first_channel + i].weight_zero_point);
        for (size_t k = begin; k < end; ++k) {
          const int64_t index = firsts[i] + offsets[k];
          channels[i][k] = elements[is_moved ? product.weights.source(index) : index] - zero_point;
        }
      }
    }
  });
}

// The data of one row, less their zero point.
class Row {
 public:
  // Without `codes`, those of a selection are worked out for each row.
  Row(const Site& site, const Product& product, Summation summation, Tensor codes)
      : site_(site),
        product_(product),
        codes_(std::move(codes)),
        saturates_(summation.saturates_pairs && uses_pair_sums(product)),
        zero_point_(static_cast<int32_t>(product.data.zero_points[0])),
        pad_(summation.pads_with_code_zero ? -zero_point_ : 0),
        data_(product.contraction.depth()) {}

  void load(int64_t channel, int64_t row) {
    read_sources(product_, channel, row, sources_);
    const auto load_from = [&](auto code_of) {
      for (size_t k = 0; k < data_.size(); ++k)
        data_[k] = sources_[k] == Contraction::kPad ? pad_ : code_of(k) - zero_point_;
    };
    if (!codes_) {
      const std::vector<int64_t> codes = read_selection(site_, product_.data, sources_);
      return load_from([&](size_t k) { return static_cast<int32_t>(codes[k]); });
    }
    with_codes(codes_,
               [&](auto codes) { load_from([&](size_t k) { return codes[sources_[k]]; }); });
  }

  const std::vector<int32_t>& data() const { return data_; }

  // What vpmaddubsw loses. It takes raw codes, with signed data moved up by 128.
  template <class Weight>
  int64_t pair_loss(const Weight* weights, int64_t channel) const {
    if (!saturates_) return 0;
    const int32_t data_shift = zero_point_ + (is_signed(product_.data.type) ? 128 : 0);
    const auto weight_shift = static_cast<int32_t>(product_.channels[channel].weight_zero_point);
    const auto term = [&](size_t k) {
      return (data_[k] + data_shift) * (weights[k] + weight_shift);
    };
    int64_t loss = 0;
    for (size_t k = 0; k + 1 < data_.size(); k += 2) loss += pair_excess(term(k) + term(k + 1));
    return loss;
  }

 private:
  const Site& site_;
  const Product& product_;
  Tensor codes_;
  bool saturates_;
  int32_t zero_point_;
  int32_t pad_;
  std::vector<int64_t> sources_;
  std::vector<int32_t> data_;
};

template <class Sum, class Term>
Sum dot(const std::vector<Term>& data, const Term* weights) {
  Sum sum = 0;
  for (size_t k = 0; k < data.size(); ++k) sum += Sum{data[k]} * weights[k];
  return sum;
}

template <class Sum, class Term>
void fill_sums(const Site& site, const Product& product, Summation summation,
               std::span<int64_t> sums) {
  const Contraction& contraction = product.contraction;
  const int64_t width = contraction.channels_per_group();
  WeightReader weights_of(product, codes_of(site, product.weights));
  Row row(site, product, summation, codes_of(site, product.data));
  std::vector<Term> weights;
  std::vector<Term> data;
  for (int64_t first = 0; first < contraction.channels(); first += width) {
    weights.clear();
    for (int64_t channel = first; channel < first + width; ++channel) {
      const std::vector<int32_t>& own = weights_of(channel);
      weights.insert(weights.end(), own.begin(), own.end());
    }
    for (int64_t index = 0; index < contraction.rows(); ++index) {
      row.load(first, index);
      data.assign(row.data().begin(), row.data().end());
      for (int64_t channel = first; channel < first + width; ++channel) {
        const Term* own = weights.data() + (channel - first) * contraction.depth();
        sums[contraction.output_index(channel, index)] =
            dot<Sum>(data, own) - row.pair_loss(own, channel);
      }
    }
  }
}

}  // namespace

bool uses_pair_sums(const Product& product) {
  return bit_width(product.data.type) == 8 && product.weights.type == DataType::Int8 &&
         !product.contraction.is_depthwise();
}

void read_weights(const Product& product, const Tensor& codes, int64_t channel,
                  std::vector<int32_t>& weights) {
  read_channels(product, codes, channel, {&weights, 1});
}

const std::vector<int32_t>& WeightReader::operator()(int64_t channel) {
  constexpr int64_t kChannelsInALine = 64;
  if (channel < first_ || channel >= first_ + std::ssize(block_)) {
    first_ = channel;
    block_.resize(std::min(kChannelsInALine, product_.contraction.channels() - channel));
    read_channels(product_, codes_, first_, block_);
  }
  return block_[channel - first_];
}

void read_sources(const Product& product, int64_t channel, int64_t row,
                  std::vector<int64_t>& sources) {
  product.contraction.data_indices(channel / product.contraction.channels_per_group(), row,
                                   sources);
  if (product.data.moves.empty()) return;
  for (int64_t& index : sources) index = product.data.source(index);
}

int64_t sum_at(const Site& site, const Product& product, int64_t channel, int64_t row,
               Summation summation) {
  Row data(site, product, summation,
           product.data.is_selection() ? Tensor() : site.tensor(product.data.codes));
  data.load(channel, row);
  std::vector<int32_t> weights;
  read_weights(product, codes_of(site, product.weights), channel, weights);
  return dot<int64_t>(data.data(), weights.data()) - data.pair_loss(weights.data(), channel);
}

Tensor sums_of(const Site& site, const Product& product, Summation summation) {
  Tensor sums(DataType::Int64, site.value(product.sum).shape);
  // Compilers vectorize the narrow dot product well.
  const bool is_narrow =
      bit_width(product.data.type) <= 8 && bit_width(product.weights.type) <= 8 &&
      product.contraction.depth() * 255 * 255 <= std::numeric_limits<int32_t>::max();
  if (is_narrow) {
    fill_sums<int32_t, int16_t>(site, product, summation, sums.elements<int64_t>());
  } else {
    fill_sums<int64_t, int32_t>(site, product, summation, sums.elements<int64_t>());
  }
  return sums;
}

}  // namespace exactq::prover
