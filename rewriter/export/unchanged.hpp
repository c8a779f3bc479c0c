#pragma once

#include "rewriter/export/source.hpp"

// Operators that a target would write just so: uint8 by uint8, with parameters that runtimes take.
namespace exactq::exporter {

// Far enough from float32's limits that a runtime's products and quotients of three stay normal.
inline bool is_moderate(const Rational& scale) { return scale >= 0x1p-40 && scale <= 0x1p40; }

// Whether the node comes from such a ConvInteger or MatMulInteger.
bool is_portable_integer_product(const Source& source, const Node& node);

// Whether the node comes from such a QLinearConv or QLinearMatMul.
bool is_portable_qlinear_product(const Source& source, const Node& node);

}  // namespace exactq::exporter
