#pragma once

#include "graph/size_dependence.hpp"
#include "prover/audit/product_bound.hpp"

// What a fix may rely on, in a file that takes other sizes than those of its graph.
namespace exactq {

// Throws NotKnown unless the product's constants are the same at every size, in the same places.
void require_same_constants(const prover::Site& site, const prover::Product& product,
                            const SizeDependence& sizes);

// Whether the region's clamps and slopes are the same at every size.
bool keeps_its_slopes(const prover::Site& site, const SizeDependence& sizes);

}  // namespace exactq
