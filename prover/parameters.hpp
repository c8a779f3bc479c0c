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

// A DQ's codes less their zero point.
Slot centered(Derivation& derivation, const Node& node, Array<int64_t> zero_point);

}  // namespace exactq::prover
