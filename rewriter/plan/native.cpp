#include "rewriter/plan/plan.hpp"

namespace exactq::plan {
namespace {

// Float8 and float4 are left to the oracle.
bool is_wide_enough(DataType type) { return is_integer(type) || bit_width(type) >= 16; }

struct NativeTest {
  DataType input;
  DataType output;

  bool operator()(const op::Reshape&) const { return true; }
  bool operator()(const op::Move&) const { return true; }
  bool operator()(const op::Concat&) const { return true; }
  bool operator()(const op::Gather&) const { return true; }
  bool operator()(const op::Where&) const { return true; }
  bool operator()(const op::Clip&) const { return true; }
  bool operator()(const op::DynamicParameter&) const { return true; }
  bool operator()(const op::Quantize&) const { return is_integer(output); }
  bool operator()(const op::Cast&) const { return true; }

  bool operator()(const op::Unary& unary) const {
    using enum op::Unary::Kind;
    switch (unary.kind) {
      case Neg:
      case Abs:
      case Relu:
      case Floor:
      case Ceil:
      case RoundEven:
      case Not:
        return true;
      case LeakyRelu:
      case Reciprocal:
      case Sqrt:
        return is_float(input);
      default:
        return false;
    }
  }

  bool operator()(const op::Binary& binary) const { return binary.kind != op::Binary::Pow; }
  bool operator()(const auto&) const { return false; }
};

}  // namespace

bool is_native(const Operator& op, const std::vector<DataType>& inputs, DataType output) {
  return !inputs.empty() && std::ranges::all_of(inputs, is_wide_enough) && is_wide_enough(output) &&
         std::visit(NativeTest{inputs.front(), output}, op);
}

}  // namespace exactq::plan
