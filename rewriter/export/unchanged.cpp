#include "rewriter/export/unchanged.hpp"

#include <algorithm>

namespace exactq::exporter {
namespace {

struct Inputs {
  const Source& source;
  const ModelNode& node;

  bool has(size_t index) const { return index < node.inputs.size() && !node.inputs[index].empty(); }
  const Value& operator[](size_t index) const {
    return source.graph().values[source.value_named(node.inputs[index])];
  }

  bool is_unsigned(size_t index) const { return (*this)[index].type == DataType::UInt8; }
  bool is_single(size_t index) const {
    return !has(index) || element_count((*this)[index].shape) == 1;
  }
  bool is_uniform(size_t index) const {
    const Tensor& values = (*this)[index].constant;
    return values && std::ranges::count(values.integers(), values.integer_at(0)) == values.size();
  }
  bool has_moderate_scales(size_t index) const {
    const Tensor& scales = (*this)[index].constant;
    return scales && std::ranges::all_of(scales.reals(), is_moderate);
  }
};

}  // namespace

bool is_portable_integer_product(const Source& source, const Node& node) {
  const Inputs inputs{source, source.origin_of(node)};
  const bool is_matrix = inputs.node.op_type == "MatMulInteger";
  return (is_matrix || inputs.node.op_type == "ConvInteger") && inputs.is_unsigned(0) &&
         inputs.is_unsigned(1) && inputs.is_single(2) && (is_matrix || inputs.is_single(3));
}

bool is_portable_qlinear_product(const Source& source, const Node& node) {
  const Inputs inputs{source, source.origin_of(node)};
  const bool is_matrix = inputs.node.op_type == "QLinearMatMul";
  return (is_matrix || inputs.node.op_type == "QLinearConv") && inputs.is_unsigned(0) &&
         inputs.is_unsigned(3) && inputs.is_unsigned(7) && inputs.is_single(1) &&
         inputs.is_single(2) && inputs[1].type == DataType::Float32 &&
         (is_matrix || inputs.is_uniform(5)) && inputs.has_moderate_scales(1) &&
         inputs.has_moderate_scales(4) && inputs.has_moderate_scales(6);
}

}  // namespace exactq::exporter
