#include "prover/audit/refit.hpp"

#include <cmath>

#include "prover/audit/gain.hpp"

namespace exactq::prover {
namespace {

constexpr int kMostDoublings = 256;

int64_t ulp_for(double move, double gain) {
  return move == 0 ? 0 : bound_for_error(move * gain + 0.5);
}

class Refitter {
 public:
  Refitter(const ProductSurvey& survey, int64_t allowed)
      : survey_(survey), product_(survey.product), allowed_(allowed) {}

  Refit run() && {
    for (int64_t channel = 0; channel < std::ssize(product_.channels); ++channel)
      refit_channel(channel);
    if (survey_.gain) result_.moves_ulp = ulp_for(visible_move_, *survey_.gain);
    if (product_.tail)
      result_.moves_ulp = std::min(result_.moves_ulp.value_or(INT64_MAX), product_.tail->width());
    if (result_.widened_channels > 0) write_weights();
    return std::move(result_);
  }

 private:
  const Tensor& weight_codes() const { return product_.weights.constant; }

  // A bias that does not fit, and saturates the output for every input, may shrink to one that just
  // does.
  Rational needed_offset(int64_t channel) const {
    const Rational& offset = product_.channels[channel].offset.exact;
    const Range sums = survey_.reaches[channel].sums;
    const int64_t nearest = product_.channels[channel].offset.nearest;
    // Near the end of int32, the rounding of the bias's scale may take the last room.
    const int64_t margin = std::abs(nearest) >> 22;
    if (!product_.tail || std::isinf(survey_.magnitude) ||
        range_of(DataType::Int32)
            .contains({sums.low + nearest - margin, sums.high + nearest + margin}))
      return offset;
    const Rational per_code = product_.tail->scale / product_.step(channel);
    const Rational first = per_code * (product_.tail->clamp.low - 1);
    const Rational second = per_code * (product_.tail->clamp.high + 1);
    const Rational least = std::min(first, second) - sums.high;
    const Rational most = std::max(first, second) - sums.low;
    return std::clamp(offset, least, most);
  }

  static int64_t halved(int32_t weight, int doublings) {
    return std::llrint(std::ldexp(weight, -doublings));
  }

  // The sums with the weights halved that often, and the most that this moves one, in old steps.
  std::pair<Range, double> sums_after(int64_t channel, int doublings) const {
    if (doublings == 0) return {survey_.reaches[channel].sums, 0};
    known_if(bool{weight_codes()}, "its weights are not constants");
    std::vector<int32_t> weights;
    read_weights(product_, weight_codes(), channel, weights);
    const Range data = product_.data.centered_range();
    Range sums;
    double lost = 0;
    for (const int32_t weight : weights) {
      const int64_t narrower = halved(weight, doublings);
      sums.low += std::min(narrower * data.low, narrower * data.high);
      sums.high += std::max(narrower * data.low, narrower * data.high);
      lost += std::fabs(std::ldexp(narrower, doublings) - weight);
    }
    return {sums, lost * static_cast<double>(data.magnitude())};
  }

  void refit_channel(int64_t channel) {
    const Rational whole_bias = product_.channels[channel].offset.exact * product_.step(channel);
    const Rational bias = needed_offset(channel) * product_.step(channel);
    // Gemm multiplies its own bias, by a beta that becomes alpha. One that is added holds alpha.
    const double beta = product_.sum == product_.node->output ? product_.alpha : 1;
    for (int doublings = 0; doublings <= kMostDoublings; ++doublings) {
      const auto weight_scale =
          static_cast<float>(std::ldexp(product_.channels[channel].weight_scale, doublings));
      const auto bias_scale =
          static_cast<float>(product_.alpha / beta * product_.data.scales[0] * weight_scale);
      // A subnormal scale has too few bits to stay on the grid.
      if (!std::isnormal(bias_scale)) continue;
      const Rational step = Rational(bias_scale) * beta;
      const int64_t code = nearest_even_within(bias / step, range_of_bits(48));
      const auto [sums, lost] = sums_after(channel, doublings);
      if (!range_of(DataType::Int32).contains({sums.low + code, sums.high + code})) continue;

      const double by_weights = lost * std::fabs(product_.rough_step(channel));
      known_if(survey_.gain ? ulp_for(by_weights, *survey_.gain) <= allowed_
                            : by_weights <= std::fabs(bias.get_d()) * 0x1p-10,
               "its weights are alive, and narrowing them enough would change its output too much");
      const auto move_from = [&](const Rational& old) {
        return (by_weights + std::fabs(Rational(step * code - old).get_d())) * (1 + 0x1p-40);
      };
      visible_move_ = std::max(visible_move_, move_from(bias));
      result_.moves_sum = std::max(result_.moves_sum, move_from(whole_bias));
      result_.channels.push_back({weight_scale, code, bias_scale});
      result_.widened_channels += doublings > 0 ? 1 : 0;
      doublings_.push_back(doublings);
      return;
    }
    throw NotKnown{"no float32 weight scale makes room for its bias"};
  }

  void write_weights() {
    const Contraction& contraction = product_.contraction;
    result_.weights = Tensor(product_.weights.type, contraction.weight_shape());
    std::vector<int32_t> weights;
    for (int64_t channel = 0; channel < contraction.channels(); ++channel) {
      read_weights(product_, weight_codes(), channel, weights);
      for (size_t k = 0; k < weights.size(); ++k) {
        result_.weights.set_integer(
            contraction.first_weight(channel) + contraction.weight_offsets()[k],
            halved(weights[k], doublings_[channel]) + product_.channels[channel].weight_zero_point);
      }
    }
  }

  const ProductSurvey& survey_;
  const Product& product_;
  int64_t allowed_;
  Refit result_;
  double visible_move_ = 0;  // Without what a bias shrinks by.
  std::vector<int> doublings_;
};

}  // namespace

Refit refit(const ProductSurvey& survey, int64_t allowed) {
  return Refitter(survey, allowed).run();
}

std::optional<int64_t> ulp_of_move(const Site& site, const ProductSurvey& survey, double move) {
  // A region may also branch off before a bias that is added by itself.
  const std::optional<double> gain = gain_from(site, survey.product.node->output, survey.magnitude);
  return gain ? std::optional(ulp_for(move, *gain)) : std::nullopt;
}

}  // namespace exactq::prover
