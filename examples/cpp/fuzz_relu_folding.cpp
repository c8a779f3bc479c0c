// Puts a compiler's pass under libFuzzer. With PLANT_FAULT in the environment, the pass forgets to
// look at the zero point, and the fuzzer finds that.

#include <algorithm>
#include <cstdlib>
#include <exactq/exactq.hpp>

namespace {

using exactq::Model;
using exactq::ModelNode;

// Whether a QuantizeLinear gives every negative value the code of zero.
bool clamps_at_zero(const Model& model, const ModelNode& quantize) {
  if (quantize.inputs.size() < 3) return false;
  const auto scale = model.initializers.find(quantize.inputs[1]);
  const auto zero_point = model.initializers.find(quantize.inputs[2]);
  if (scale == model.initializers.end() || zero_point == model.initializers.end()) return false;
  const exactq::DataType type = zero_point->second.type();
  if (!is_integer(type)) return false;

  static const bool has_fault = std::getenv("PLANT_FAULT") != nullptr;
  const auto is_positive = [](double value) { return value > 0; };
  const auto is_lowest = [&](int64_t code) { return code == range_of(type).low; };
  return std::ranges::all_of(scale->second.reals(), is_positive) &&
         (has_fault || std::ranges::all_of(zero_point->second.integers(), is_lowest));
}

// Such a QuantizeLinear needs no Relu before it.
std::optional<Model> fold_relus(const Model& original) {
  Model model = original;
  bool has_changed = false;
  for (ModelNode& node : model.nodes) {
    if (node.op_type != "QuantizeLinear" || !clamps_at_zero(model, node)) continue;
    const auto relu = std::ranges::find_if(model.nodes, [&](const ModelNode& other) {
      return other.op_type == "Relu" && other.outputs[0] == node.inputs[0];
    });
    if (relu == model.nodes.end()) continue;
    node.inputs[0] = relu->inputs[0];
    has_changed = true;
  }
  return has_changed ? std::optional(model) : std::nullopt;
}

}  // namespace

extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  exactq::test_rewriter({data, size}, fold_relus, {.max_ulp = 0});
  return 0;
}
