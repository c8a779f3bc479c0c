#include "fuzz/generators/families.hpp"

namespace exactq::fuzz {
namespace {

Attributes choose_resize_method(Draft& draft, bool crops) {
  Choices& choose = draft.choose;
  if (!draft.has_opset(11)) return {{"mode", choose.pick({"nearest", "linear"})}};
  const std::string mode =
      choose.weighted<const char*>({{7, "nearest"}, {8, "linear"}, {1, "cubic"}});
  Attributes attributes{{"mode", mode}};
  attributes["coordinate_transformation_mode"] =
      crops ? "tf_crop_and_resize"
            : choose.pick({"half_pixel", "asymmetric", "align_corners", "pytorch_half_pixel",
                           draft.has_opset(19) ? "half_pixel_symmetric" : "half_pixel"});
  if (crops) attributes["extrapolation_value"] = choose.pick({0.0F, 0.75F});
  if (mode == "nearest") {
    attributes["nearest_mode"] =
        choose.pick({"round_prefer_floor", "round_prefer_ceil", "floor", "ceil"});
  } else if (choose.one_in(6)) {
    attributes[draft.has_opset(18) && choose.one_in(2) ? "antialias" : "exclude_outside"] =
        int64_t{1};
  }
  return attributes;
}

}  // namespace

Flow add_resize(Draft& draft) {
  Choices& choose = draft.choose;
  const Flow x = take(draft, {2, 4});
  const bool crops = draft.has_opset(11) && choose.one_in(10);
  Shape shape = x.shape;
  std::vector<double> scales(x.rank(), 1);
  std::vector<double> roi(2 * x.rank(), 1);
  std::fill_n(roi.begin(), x.rank(), 0);
  for (int64_t axis = x.rank() - choose.between(1, 2); axis < x.rank(); ++axis) {
    const double scale = std::min(choose.pick({2.0, 1.5, 0.5, 3.0, 0.75, 1.25}),
                                  static_cast<double>(room_for(draft, shape)));
    const auto size = static_cast<int64_t>(scale * static_cast<double>(shape[axis]));
    if (size == 0) continue;
    scales[axis] = scale;
    shape[axis] = size;
    if (crops) roi[axis] = choose.pick({0.25, -0.25});
  }
  const auto floats = [&](const std::vector<double>& values) {
    return draft.builder.constant(
        Tensor::of_reals(DataType::Float32, {std::ssize(values)}, values));
  };
  Names inputs{x.name};
  // Before opset 13, an empty tensor stands for an omitted one.
  if (draft.has_opset(11))
    inputs.push_back(crops ? floats(roi) : draft.has_opset(13) ? "" : floats({}));
  if (crops || (draft.has_opset(11) && choose.one_in(2))) {
    inputs.insert(inputs.end(),
                  {draft.has_opset(13) ? "" : floats({}), draft.builder.integers(shape)});
  } else {
    inputs.push_back(floats(scales));
  }
  return x.moved(draft.node("Resize", std::move(inputs), choose_resize_method(draft, crops)),
                 shape);
}

}  // namespace exactq::fuzz
