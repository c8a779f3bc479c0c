#pragma once

#include <functional>
#include <vector>

#include "driver/pairs/judgement.hpp"

namespace exactq {

// For the fields of a PairJudgement.
bool hold_same_numbers(const Tensor& exact, const Tensor& actual, int64_t max_ulp);
bool is_saturated(const Tensor& tensor);
bool stays_near(const Tensor& exact, const Tensor& actual);

// A tensor may hold other numbers than its counterpart, such as a mask's negation or its channels
// in another order, and be read accordingly. This leaves such pairs, and their readers, undecided.
// `outputs_never_differ` runs both whole models on further inputs.
void excuse_what_cancels(const std::vector<prover::pairing::Pair>& pairs,
                         const std::vector<ValueId>& outputs,
                         const std::function<bool()>& outputs_never_differ,
                         std::vector<PairJudgement>& judgements);

}  // namespace exactq
