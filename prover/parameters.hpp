#pragma once

#include "prover/derivation.hpp"

namespace exactq::prover {

// A Q's or DQ's parameters, in shapes that broadcast to its data.
struct QuantizationParameters {
  Array<double> scale;
  Array<int64_t> zero_point;
};
QuantizationParameters parameters_of(const Derivation& derivation, const Node& node,
                                     op::Granularity granularity);

// The Move that gives each element of the data the parameter of its block.
op::Move block_move(const Shape& parameter, const Shape& data, op::Granularity granularity);

// A DQ's codes less their zero point.
Slot centered(Derivation& derivation, const Node& node, Array<int64_t> zero_point);

}  // namespace exactq::prover
