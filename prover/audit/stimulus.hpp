#pragma once

#include <random>

#include "prover/audit/product_bound.hpp"

// Inputs that put a product's outputs where implementations go wrong. Both calls write to the data
// in `tensors`, solve elements that share no input, and return how many they solved.
namespace exactq::prover {

// On rounding ties, or as near as integers come; and where `target`, if any, is not exact.
int aim_at_ties(const Site& site, const ProductSurvey& survey, const TargetProduct* target,
                std::mt19937_64& random, Tensors& tensors);

// At the two ends of the accumulator's range and just past the two of the output's, in turn.
// `done` is how many were solved before.
int aim_at_saturation(const Site& site, const ProductSurvey& survey, int done,
                      std::mt19937_64& random, Tensors& tensors);

}  // namespace exactq::prover
