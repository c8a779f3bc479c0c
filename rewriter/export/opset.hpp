#pragma once

#include "rewriter/export/source.hpp"

namespace exactq::exporter {

// Whether the model's opset lacks some of the integer operators that an export of it may need.
bool needs_later_opset(const Source& source);

// The model at the oldest opset that has them, with the same meaning. Throws Inexpressible if some
// node cannot keep its meaning.
Model with_later_opset(const Source& source);

}  // namespace exactq::exporter
