#pragma once

#include <functional>

#include "fuzz/generators/draft.hpp"
#include "fuzz/judge.hpp"

namespace exactq::fuzz {

// Has RapidCheck supply and shrink the choices, and fails the test if a requirement is not met.
// Seeded and quick, unless RC_PARAMS says otherwise. Inputs with no meaning are discarded.
void for_all(const std::function<void(Choices&)>& property);

// These are for use within a property.
void discard_unless(bool condition);
void require(bool condition, std::string_view claim, const Sample& sample);
void require_equal(const std::vector<Tensor>& expected, const std::vector<Tensor>& actual,
                   const Sample& sample);
Reach require_no_finding(const Sample& sample, const Judge& judge);

// The outputs, by the rewriter and the kernels.
std::vector<Tensor> run_engine(const Sample& sample);
std::vector<Tensor> run_oracle(const Sample& sample);

}  // namespace exactq::fuzz
