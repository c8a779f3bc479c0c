#pragma once

#include <string>

#include "driver/check_results.hpp"
#include "graph/model.hpp"

// What the checks of runtimes and of dumps say alike.
namespace exactq::judging {

// The model's output and nodes, without a verdict.
CheckedRegion describe_piece(const Model& piece);

void blame(CheckedRegion& region, const Finding& finding);

std::string note_on_excused(int64_t count, int64_t max_ulp);

// How far the whole model's outputs are from the exact ones, in a sentence or two. An output that
// is not known is empty.
std::vector<std::string> notes_on_drift(const Model& model, const std::vector<Tensor>& exact,
                                        const std::vector<Tensor>& actual);

// Nothing was judged if no element was compared, as with a batch of size 0.
void discount_empty_tensors(Check& check);

// A float's ULP says little near zero, so this gives the error as a share of the values.
double relative_error(const Tensor& exact, const Tensor& actual);

// Orders the findings, and sets the verdict from them, the regions and the scope.
void conclude(Check& check);

}  // namespace exactq::judging
