#pragma once

#include "rewriter/export/source.hpp"

namespace exactq::exporter {

// The model at kOldestOpset or later, with the same meaning. Throws Inexpressible if some node
// cannot keep its meaning.
Model with_integer_operators(const Source& source);

}  // namespace exactq::exporter
