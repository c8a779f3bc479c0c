#pragma once

#include <cstdint>

#include "graph/ops/schema.hpp"

namespace exactq::ops {

class NodeReader;
using Reader = void (*)(NodeReader&);

struct Definition {
  Reader read;
  Schema schema;
};

// Throws Unsupported for an operator, or a version of one, that has no reader.
Definition find_definition(const ModelNode& node, int64_t opset);

}  // namespace exactq::ops
