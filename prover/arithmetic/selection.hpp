#pragma once

#include <optional>
#include <span>

#include "prover/arithmetic/factor.hpp"

// Factors whose elements are picked from the outputs of DQs on one grid, or are averages of them:
// behind a pool, a Relu, a Clip, a Concat or a Gather.
namespace exactq::prover {

// Nothing if the value is of another kind. Throws NotKnown if its parameters are not at hand.
std::optional<Factor> selection_of(const Site& site, ValueId value);

// The codes of some elements; the zero point for op::Move::kFill. Throws NotKnown if one lies
// between two codes.
std::vector<int64_t> read_selection(const Site& site, const Factor& factor,
                                    std::span<const int64_t> elements);

// Gives those elements the codes, as far as their windows leave them apart. `site` is on `tensors`.
void write_selection(const Site& site, const Factor& factor, std::span<const int64_t> elements,
                     std::span<const int64_t> codes, Tensors& tensors);

// Of any factor: the codes to which Factor::source() points.
Tensor codes_of(const Site& site, const Factor& factor);

}  // namespace exactq::prover
