#pragma once

#include "fuzz/judge.hpp"
#include "rewriter/export/target.hpp"

namespace exactq::fuzz {

// An export holds for all values of its inputs, so this makes constants of those that decide a
// shape.
Sample with_static_shapes(const Sample& sample);

// Every tensor of codes becomes an output, and its consumers take an input in its place.
Sample with_regions_apart(const Sample& sample);

// The model that `exactq rewrite` would write, as it is when read back.
Model exported(const Model& model, exporter::Target target, Reach& reach);

// Has the oracle run both the model and its export, which must agree as the target promises: the
// exact one bit for bit, and the other within 1 ULP for each region on its own.
Judge export_judge(exporter::Target target);

}  // namespace exactq::fuzz
