#include <gtest/gtest.h>

#include "driver/program.hpp"
#include "fuzz/edits.hpp"
#include "fuzz/exports.hpp"
#include "fuzz/generators/families.hpp"
#include "fuzz/generators/generate.hpp"
#include "graph/files.hpp"
#include "properties/property.hpp"

// Two ways to write one model must come to the same.
namespace exactq::fuzz {
namespace {

// Gives each per-tensor Q and DQ the same parameters for every channel of some axis.
Sample with_equal_channels(Choices& choose, Sample sample) {
  const Program program(sample.model, sample.inputs);
  const Graph& graph = program.graph();
  ModelBuilder builder(sample.model);
  for (const Node& node : graph.nodes) {
    if (!std::holds_alternative<op::Quantize>(node.op) &&
        !std::holds_alternative<op::Dequantize>(node.op))
      continue;
    const ModelNode original = builder.model().nodes[node.origin];
    const Shape& shape = graph.values[node.output].shape;
    const Tensor& scale = graph.values[node.inputs[1]].constant;
    const Tensor& zero_point = graph.values[node.inputs[2]].constant;
    const bool is_explicit =
        original.op_type == "QuantizeLinear" || original.op_type == "DequantizeLinear";
    if (!is_explicit || shape.empty() || !scale || !zero_point || scale.size() != 1) continue;
    const int64_t axis = choose.below(std::ssize(shape));
    const auto repeated = [&](const Tensor& one) {
      return builder.constant(
          Tensor::of_reals(one.type(), {shape[axis]}, std::vector(shape[axis], one.real_at(0))));
    };
    ModelNode& changed = builder.model().nodes[node.origin];
    changed.inputs = {original.inputs[0], repeated(scale), repeated(zero_point)};
    changed.attributes["axis"] = axis;
  }
  sample.model = builder.model();
  return sample;
}

TEST(PerAxis, WithEqualScalesIsPerTensor) {
  for_all([](Choices& choose) {
    const Sample per_tensor = generate(choose);
    discard_unless(per_tensor.model.opsets.at("") >= 13);
    const Sample per_axis = with_equal_channels(choose, per_tensor);
    require_equal(run_engine(per_tensor), run_engine(per_axis), per_axis);
  });
}

TEST(Transpose, CommutesWithLowering) {
  for_all([](Choices& choose) {
    Draft draft(choose, {.scale_bits = choose.pick({24, 1}), .most_elements = 200});
    const Shape shape = choose_shape(draft, choose.between(2, 5));
    const Integers order = choose_permutation(choose, std::ssize(shape));
    Shape moved_shape;
    for (const int64_t axis : order) moved_shape.push_back(shape[axis]);
    const auto transposed = [&](const Flow& x) {
      return x.moved(draft.node("Transpose", {x.name}, {{"perm", order}}), moved_shape);
    };

    const int64_t moved_axis = choose.below(std::ssize(shape));
    const Flow codes = new_input(draft, shape, {}, strict_bytes(choose, order[moved_axis]));
    Flow moved_codes = transposed(codes);
    if (!codes.quantization->is_per_tensor()) {
      auto following = std::make_shared<Quantization>(*codes.quantization);
      following->axis = moved_axis;
      moved_codes.quantization = following;
    }
    const Flow other = dequantize(draft, new_input(draft, moved_shape, {}));
    const QuantizationPointer result =
        choose_quantization(draft, moved_shape, {-2, 2}, strict_bytes(choose, 1));
    const char* op_type = choose.pick({"Add", "Mul", "Max"});
    for (const Flow& x : {transposed(dequantize(draft, codes)), dequantize(draft, moved_codes)})
      draft.output(
          quantize(draft, x.moved(draft.node(op_type, {x.name, other.name}), moved_shape), result));
    const Sample sample = std::move(draft).finish();
    const std::vector<Tensor> outputs = run_engine(sample);
    require_equal({outputs[0]}, {outputs[1]}, sample);
  });
}

TEST(Parameters, AgreeAsConstantsAndAtRunTime) {
  for_all([](Choices& choose) {
    const Sample constant = generate(choose);
    Sample run_time = constant;
    for (const auto& [name, value] : constant.model.initializers) {
      // GatherElements takes only constant indices.
      if (!name.starts_with("constant") || is_float(value.type())) feed(run_time, name, value);
    }
    require_equal(run_engine(constant), run_engine(run_time), run_time);
  });
}

TEST(Rewriting, ChangesNothingTheSecondTime) {
  for_all([](Choices& choose) {
    const auto target = choose.pick({exporter::Target::QLinear, exporter::Target::Exact});
    const Sample sample = with_static_shapes(generate(choose));
    Reach ignored;
    const Sample once{exported(sample.model, target, ignored), sample.inputs};
    require(serialize_model(exported(once.model, target, ignored)) == serialize_model(once.model),
            "its export changes when it is exported", sample);
  });
}

}  // namespace
}  // namespace exactq::fuzz
