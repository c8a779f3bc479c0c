#include "fuzz/generators/families.hpp"

namespace exactq::fuzz {

Flow add_requantize(Draft& draft) { return quantize(draft, take(draft)); }

Flow add_identity(Draft& draft) {
  const Flow x = take_movable(draft, kAnyRank);
  if (x.is_codes) return x.moved(draft.cast(x.name, x.quantization->type), x.shape);
  return x.moved(draft.node(draft.choose.pick({"Identity", "Dropout"}), {x.name}), x.shape);
}

// To another type and back, which rounds a real tensor and makes it stored.
Flow add_cast(Draft& draft) {
  using enum DataType;
  const Flow x = take(draft);
  const bool suits_integers = x.extent.radius() > 3 && x.extent.magnitude() < 1000;
  const auto type = draft.choose.weighted<DataType>(
      {{4, Float16},
       {4, Float32},
       {2, Float64},
       {draft.has_opset(13) ? 2 : 0, BFloat16},
       {draft.has_opset(19) ? 1 : 0, Float8E4M3FN},
       {suits_integers ? 6 : 0, Int32},
       {suits_integers ? 2 : 0, Int64},
       {draft.has_opset(21) && x.extent.radius() > 1 && x.extent.magnitude() < 7 ? 3 : 0, Int4}});
  std::string other = draft.cast(x.name, type);
  if (type == Float64 && draft.choose.one_in(2)) other = draft.node("Tanh", {other});
  const bool by_example = draft.has_opset(15) && draft.choose.one_in(2);
  return x.moved(by_example ? draft.node("CastLike", {other, x.name})
                            : draft.cast(other, draft.habits.float_type),
                 x.shape);
}

Flow add_dynamic_quantize(Draft& draft) {
  const Flow x = take(draft);
  const Names codes = draft.builder.node_with_outputs(3, "DynamicQuantizeLinear", {x.name});
  return x.moved(draft.node("DequantizeLinear", codes), x.shape);
}

}  // namespace exactq::fuzz
