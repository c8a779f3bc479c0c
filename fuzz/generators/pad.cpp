#include "fuzz/generators/families.hpp"

namespace exactq::fuzz {

Flow add_pad(Draft& draft) {
  Choices& choose = draft.choose;
  const Flow x = take_movable(draft);
  const std::string mode = choose.pick({"constant", "constant", "constant", "edge", "reflect",
                                        draft.has_opset(19) ? "wrap" : "edge"});
  Integers pads(2 * x.rank());
  Shape shape = x.shape;
  for (int64_t rest = choose.between(1, 3); rest > 0; --rest) {
    const int64_t side = choose.below(2 * x.rank());
    const int64_t axis = side % x.rank();
    const int64_t most =
        mode == "reflect" || mode == "wrap" ? std::min<int64_t>(x.shape[axis] - 1, 2) : 2;
    const bool crops = mode == "constant" && x.shape[axis] > 2 && choose.one_in(6);
    pads[side] = crops ? -1 : std::min(choose.between(1, 2), most);
    shape[axis] = x.shape[axis] + pads[axis] + pads[x.rank() + axis];
  }
  Names inputs{x.name};
  Attributes attributes{{"mode", mode}};
  draft.add_list("pads", pads, 11, inputs, attributes);
  if (mode == "constant" && choose.one_in(2)) {
    const double value = near_value(x.extent.at(choose.real(0, 1.1)), DataType::Float32);
    if (!draft.has_opset(11)) {
      attributes["value"] = static_cast<float>(value);
    } else if (x.is_codes) {
      inputs.push_back(draft.parameter("fill", random_codes(choose, x.quantization->type, {})));
    } else {
      inputs.push_back(choose.one_in(3) ? partner(draft, {}, x.extent).name : draft.real(value));
    }
  }
  return x.moved(draft.node("Pad", std::move(inputs), std::move(attributes)), shape);
}

}  // namespace exactq::fuzz
