#include "prover/audit/product_witness.hpp"

#include <cmath>
#include <random>

#include "graph/error.hpp"
#include "graph/ulp.hpp"
#include "prover/audit/aiming.hpp"
#include "prover/audit/gain.hpp"

namespace exactq::prover {
namespace {

constexpr size_t kMostChannels = 32;
constexpr size_t kMostSuspects = 256;  // In one channel.
constexpr int kMostRuns = 64;          // Of both sides.
constexpr int64_t kCheapTerms = 1 << 18;
// Where no gain is known, a shift of fewer steps of the output than this is not looked into.
constexpr double kLeastShift = 0x1p-10;

// The codes that are tried for weights that are no constants.
enum class Weights : uint8_t { Random, Lowest, Highest };

class Search {
 public:
  Search(const Site& site, const ProductSurvey& survey, const TargetProduct& target)
      : survey_(survey),
        product_(survey.product),
        target_(target),
        tensors_(blank_inputs(site)),
        inputs_{site.graph, site.region, tensors_},
        keeps_places_(keeps_places(site, product_.sum)) {}

  // The first evidence that `in_channel` finds.
  std::optional<Evidence> over(const std::vector<int64_t>& channels,
                               const std::function<std::optional<Evidence>(int64_t)>& in_channel) {
    const bool are_weights_free = !product_.weights.constant;
    for (const Weights weights : {Weights::Random, Weights::Lowest, Weights::Highest}) {
      if (are_weights_free) set_weights(weights);
      runs_ = 0;
      for (size_t i = 0; i < std::min(channels.size(), kMostChannels); ++i) {
        if (std::optional<Evidence> evidence = in_channel(channels[i])) return evidence;
      }
      if (!are_weights_free) break;
    }
    return std::nullopt;
  }

  std::optional<Evidence> error_in(int64_t channel, int64_t allowed) {
    if (target_.arithmetic().saturates_pairs && survey_.reaches[channel].pair_loss != 0) {
      if (std::optional<Evidence> evidence = pair_error_in(channel, allowed)) return evidence;
    }
    return product_.tail ? threshold_error_in(channel, allowed) : spread_error_in(channel, allowed);
  }

  std::optional<Evidence> overflow_in(int64_t channel) {
    const Reach& reach = survey_.reaches[channel];
    for (const int64_t end : {reach.sums.high, reach.sums.low}) {
      const int64_t row = reach.row_for(end);
      const std::optional<int64_t> sum = come_near(channel, row, end);
      if (sum && target_.accumulator(channel, *sum) != *sum + target_.bias(channel))
        return run(channel, row);
    }
    return std::nullopt;
  }

  std::optional<Evidence> excess_in(int64_t channel, int64_t bound) {
    const Contraction& contraction = product_.contraction;
    if (!keeps_places_ &&
        contraction.channels() * contraction.rows() * contraction.depth() > kCheapTerms)
      return std::nullopt;
    if (!product_.weights.constant) set_weights(Weights::Random);
    for (const double ulp : {8.5, 1e30, -1e30}) {
      const int64_t sum = sum_for(channel, ulp);
      const int64_t row = survey_.reaches[channel].row_for(sum);
      aim(channel, row).at(sum);
      if (std::optional<Evidence> evidence = run(channel, row); evidence && evidence->ulp > bound)
        return evidence;
    }
    return std::nullopt;
  }

 private:
  void set_weights(Weights weights) {
    const Range range = product_.weights.range;
    std::mt19937_64 random;
    for (const ValueId id : product_.weights.stores) {
      if (inputs_.value(id).constant) continue;
      fill(tensors_[id], weights == Weights::Lowest ? range.low : range.high);
      for (int64_t i = 0; weights == Weights::Random && i < tensors_[id].size(); ++i)
        tensors_[id].set_integer(
            i, range.low + static_cast<int64_t>(random() % (range.high - range.low + 1)));
    }
  }

  // Starts from the zero point, so that no earlier try is in the way.
  Aim aim(int64_t channel, int64_t row) {
    for (const ValueId id : product_.data.stores) {
      if (!inputs_.value(id).constant && std::ranges::count(product_.weights.stores, id) == 0)
        fill(tensors_[id], product_.data.zero_points[0]);
    }
    return {inputs_, product_, tensors_, channel, row};
  }

  // The sum that was reached, if it is a whole one.
  std::optional<int64_t> come_near(int64_t channel, int64_t row, int64_t sum) try {
    return aim(channel, row).at(sum) ? sum : sum_at(inputs_, product_, channel, row);
  } catch (const NotKnown&) {
    return std::nullopt;
  }

  int64_t sum_for(int64_t channel, double ulp) const {
    return survey_.sum_nearest(channel, ulp / survey_.ulp_per_step(channel));
  }

  std::optional<Evidence> threshold_error_in(int64_t channel, int64_t allowed) {
    const Reach& reach = survey_.reaches[channel];
    const Comparison comparison = comparison_of(survey_, target_, channel);
    const std::vector<int64_t> suspects = comparison.suspects(allowed);
    for (size_t i = 0; i < std::min(suspects.size(), kMostSuspects); ++i) {
      const int64_t row = reach.row_for(suspects[i]);
      // A sum that was missed may be as good.
      const std::optional<int64_t> sum = come_near(channel, row, suspects[i] * reach.stride);
      if (!sum || comparison.distance_at(*sum / reach.stride) <= allowed) continue;
      if (std::optional<Evidence> evidence = run_for_error(channel, row, allowed)) return evidence;
    }
    return std::nullopt;
  }

  // Where other operators follow, no threshold is known: tries sums across the output's range.
  std::optional<Evidence> spread_error_in(int64_t channel, int64_t allowed) {
    const Reach& reach = survey_.reaches[channel];
    for (const double ulp : {8.0, -8.0, 32.3, -32.3, 0.6, 100.5, -100.5, 1e30, -1e30}) {
      const int64_t sum = sum_for(channel, ulp);
      aim(channel, reach.row_for(sum)).at(sum);
      if (std::optional<Evidence> evidence = run_for_error(channel, reach.row_for(sum), allowed))
        return evidence;
    }
    return std::nullopt;
  }

  // The exact code is put at the end of the clamp away from which the loss moves it.
  std::optional<Evidence> pair_error_in(int64_t channel, int64_t allowed) {
    const int64_t row = survey_.reaches[channel].high_row;
    for (int64_t count = product_.contraction.depth() / 2; count > 0;
         count = count / 4 + (count > 1 && count < 4)) {
      for (const int sign : {1, -1}) {
        Aim pairs = aim(channel, row);
        pairs.saturate_pairs(sign, count);
        if (const std::optional<Tail>& tail = product_.tail) {
          const double ratio = product_.rough_step(channel) / tail->scale;
          const int64_t code = sign * ratio > 0 ? tail->clamp.high : tail->clamp.low;
          pairs.at(survey_.sum_nearest(channel, static_cast<double>(code) / ratio));
          if (predicted_error(channel, row) <= allowed) continue;
        } else {
          pairs.at(survey_.sum_nearest(channel, 0));
        }
        if (std::optional<Evidence> evidence = run_for_error(channel, row, allowed))
          return evidence;
      }
    }
    return std::nullopt;
  }

  int64_t predicted_error(int64_t channel, int64_t row) const {
    return std::abs(target_.code_function(channel)(
                        sum_at(inputs_, product_, channel, row, target_.summation())) -
                    exact_staircase(product_, channel)(sum_at(inputs_, product_, channel, row)));
  }

  std::optional<Evidence> run_for_error(int64_t channel, int64_t row, int64_t allowed) {
    std::optional<Evidence> evidence = run(channel, row);
    if (!evidence || evidence->ulp <= allowed) return std::nullopt;
    // Near zero, any rounding of a bias is many steps of a float. That alone is no fault.
    const bool is_fault =
        survey_.steps_per_unit || shift_at(channel, row) > static_cast<double>(allowed);
    return is_fault ? evidence : std::nullopt;
  }

  double shift_at(int64_t channel, int64_t row) const {
    const Product::Offset& offset = product_.channels[channel].offset;
    const int64_t actual =
        target_.accumulator(channel, sum_at(inputs_, product_, channel, row, target_.summation()));
    const double steps =
        static_cast<double>(actual - sum_at(inputs_, product_, channel, row) - offset.nearest) -
        offset.rest;
    return std::fabs(steps) * survey_.ulp_per_step(channel);
  }

  // Runs the oracle and the target on the present inputs.
  std::optional<Evidence> run(int64_t channel, int64_t row) {
    if (++runs_ > kMostRuns) return std::nullopt;
    try {
      Evidence evidence = keeps_places_ ? run_element(channel, row) : run_whole();
      evidence.channel = channel;
      evidence.sum = sum_at(inputs_, product_, channel, row);
      evidence.saturates_pairs =
          evidence.sum != sum_at(inputs_, product_, channel, row, target_.summation());
      return evidence;
    } catch (const NoMeaning&) {
      return std::nullopt;
    } catch (const Undecided&) {
      return std::nullopt;
    } catch (const NotKnown&) {
      return std::nullopt;
    }
  }

  Evidence run_whole() const {
    Excerpt excerpt(inputs_);
    target_.substitute(sums_of(inputs_, product_, target_.summation()), excerpt);
    return evidence_from(inputs_, excerpt.evaluate());
  }

  Evidence run_element(int64_t channel, int64_t row) const {
    const int64_t element = product_.contraction.output_index(channel, row);
    Excerpt excerpt(inputs_);
    const Tensor expected = excerpt.evaluate_element(element);
    target_.substitute(channel, sum_at(inputs_, product_, channel, row, target_.summation()),
                       excerpt);
    const Tensor actual = excerpt.evaluate_element(element);
    return {{tensors_, element, expected.real_at(0), actual.real_at(0)},
            std::abs(ulp_distance(expected, actual, 0))};
  }

  const ProductSurvey& survey_;
  const Product& product_;
  const TargetProduct& target_;
  Tensors tensors_;
  const Site inputs_;
  bool keeps_places_;
  int runs_ = 0;
};

}  // namespace

std::optional<Evidence> find_error(const Site& site, const ProductSurvey& survey,
                                   const TargetProduct& target,
                                   const std::vector<ChannelBound>& bounds, int64_t allowed) {
  const auto badness = [&](int64_t channel) {
    return std::tuple(bounds[channel].bound_ulp.value_or(INT64_MAX), bounds[channel].shift,
                      -channel);
  };
  const double least_shift = survey.gain             ? -1
                             : survey.steps_per_unit ? kLeastShift
                                                     : static_cast<double>(allowed);
  std::vector<int64_t> channels;
  for (int64_t channel = 0; channel < std::ssize(bounds); ++channel) {
    if (std::get<0>(badness(channel)) > allowed && bounds[channel].shift > least_shift)
      channels.push_back(channel);
  }
  if (channels.empty()) return std::nullopt;
  std::ranges::sort(channels, std::greater<>(), badness);
  Search search(site, survey, target);
  return search.over(channels, [&](int64_t channel) { return search.error_in(channel, allowed); });
}

std::optional<Evidence> find_excess(const Site& site, const ProductSurvey& survey,
                                    const TargetProduct& target,
                                    const std::vector<ChannelBound>& bounds) {
  const int64_t channel =
      std::ranges::max_element(bounds, {}, &ChannelBound::shift) - bounds.begin();
  return Search(site, survey, target).excess_in(channel, worst_of(bounds).value());
}

std::optional<Evidence> find_overflow(const Site& site, const ProductSurvey& survey,
                                      const TargetProduct& target,
                                      const std::vector<int64_t>& channels) {
  Search search(site, survey, target);
  return search.over(channels, [&](int64_t channel) { return search.overflow_in(channel); });
}

}  // namespace exactq::prover
