#pragma once

#include <cstdint>

#include "graph/model.hpp"

namespace exactq::ops {

class NodeReader;
using Reader = void (*)(NodeReader&);

// Throws Unsupported for an operator, or a version of one, that has no reader.
Reader find_reader(const ModelNode& node, int64_t opset);

}  // namespace exactq::ops
