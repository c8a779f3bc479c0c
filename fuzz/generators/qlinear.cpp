#include "fuzz/generators/families.hpp"
#include "fuzz/generators/window.hpp"

namespace exactq::fuzz {
namespace {

// The operators of com.microsoft whose inputs end with the parameters of their result.
Flow add_qlinear(Draft& draft, const std::string& op_type, Names inputs, const Flow& result,
                 Attributes attributes = {}) {
  inputs.insert(inputs.end(),
                {result.quantization->scale_name, result.quantization->zero_point_name});
  return result.moved(
      draft.node("com.microsoft.QLinear" + op_type, std::move(inputs), std::move(attributes)),
      result.shape);
}

Flow same_kind_of_input(Draft& draft, const Flow& x, const Shape& shape) {
  const Wish wish{x.quantization->type, kWholeTensor, true};
  const Extent extent = similar_to(draft.choose, x.extent);
  return draft.choose.one_in(3) ? new_codes(draft, shape, extent, wish)
                                : new_input(draft, shape, extent, wish);
}

}  // namespace

Names with_parameters(std::initializer_list<Flow> operands) {
  Names names;
  for (const Flow& operand : operands) {
    if (!operand.name.empty()) names.push_back(operand.name);
    names.insert(names.end(),
                 {operand.quantization->scale_name, operand.quantization->zero_point_name});
  }
  return names;
}

Flow planned_codes(Draft& draft, const Shape& shape, Extent extent, DataType type) {
  return {"", shape, extent, choose_quantization(draft, shape, extent, {type, kWholeTensor, true}),
          true};
}

Flow add_qlinear_unary(Draft& draft) {
  Choices& choose = draft.choose;
  const Flow x = take_bytes(draft, kWithAxes);
  const auto add = [&](const std::string& op_type, Extent extent, Attributes attributes) {
    return add_qlinear(draft, op_type, with_parameters({x}),
                       planned_codes(draft, x.shape, extent, x.quantization->type),
                       std::move(attributes));
  };
  if (choose.one_in(3)) return add("Sigmoid", {0, 1}, {});
  if (choose.one_in(2)) return add("LeakyRelu", x.extent, {{"alpha", choose_alpha(choose)}});
  const int64_t axis = choose.below(x.rank());
  return add("Softmax", softmax_extent(x.extent, x.shape[axis]),
             {{"axis", axis}, {"opset", choose.pick<int64_t>({13, 11})}});
}

Flow add_qlinear_pool(Draft& draft) {
  Choices& choose = draft.choose;
  const Flow x = take_bytes(draft, kSpatial);
  const bool is_channels_last = choose.one_in(2);
  Shape shape = is_channels_last ? channels_first(x.shape) : x.shape;
  const bool is_global = choose.one_in(3);
  Window window{.output = shape};
  if (is_global) {
    std::fill(window.output.begin() + 2, window.output.end(), 1);
  } else {
    window = choose_window(choose, shape, {.dilations = false, .ceil_mode = true});
    window.attributes.insert(
        {{"kernel_shape", window.kernel}, {"count_include_pad", choose.below(2)}});
  }
  window.attributes["channels_last"] = int64_t{is_channels_last};
  shape = is_channels_last ? channels_last(window.output) : window.output;
  return add_qlinear(draft, is_global ? "GlobalAveragePool" : "AveragePool", with_parameters({x}),
                     planned_codes(draft, shape, x.extent, x.quantization->type),
                     window.attributes);
}

Flow add_qlinear_binary(Draft& draft) {
  Choices& choose = draft.choose;
  const Flow x = take_bytes(draft);
  const Flow y = same_kind_of_input(draft, x, choose_broadcast(choose, x.shape));
  Names inputs = with_parameters({x, y});
  const auto add = [&](const std::string& op_type, Extent extent) {
    return add_qlinear(draft, op_type, inputs,
                       planned_codes(draft, x.shape, extent, x.quantization->type));
  };
  if (!choose.one_in(2)) return add("Add", sum_of(x.extent, y.extent));
  if (!choose.one_in(2)) return add("Mul", product_of(x.extent, y.extent));
  inputs.insert(inputs.begin(), new_mask(draft, x.shape));
  return add("Where", hull(x.extent, y.extent));
}

Flow add_qlinear_concat(Draft& draft) {
  const Flow x = take_bytes(draft, kWithAxes);
  const int64_t axis = draft.choose.below(x.rank());
  const Flow y =
      same_kind_of_input(draft, x, with_size(x.shape, axis, choose_length(draft, x.shape[axis])));
  Flow result = planned_codes(draft, with_size(x.shape, axis, x.shape[axis] + y.shape[axis]),
                              hull(x.extent, y.extent), x.quantization->type);
  result.name =
      draft.node("com.microsoft.QLinearConcat", with_parameters({result, x, y}), {{"axis", axis}});
  return result;
}

}  // namespace exactq::fuzz
