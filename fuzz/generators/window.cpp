#include "fuzz/generators/window.hpp"

#include "fuzz/generators/shapes.hpp"
#include "graph/operators.hpp"

namespace exactq::fuzz {
namespace {

using Geometry = op::WindowAxis;

int64_t reach_of(const Geometry& axis) { return (axis.size - 1) * axis.dilation + 1; }

Geometry choose_geometry(Choices& choose, bool dilations, bool pads) {
  Geometry axis{choose.weighted<int64_t>({{4, 1}, {4, 2}, {7, 3}, {1, 5}}),
                choose.weighted<int64_t>({{11, 1}, {4, 2}, {1, 3}})};
  if (dilations && choose.one_in(6)) axis.dilation = choose.between(2, 3);
  if (!pads) return axis;
  const bool is_lopsided = choose.one_in(3);
  axis.pad_begin = is_lopsided ? choose.below(axis.size) : axis.size / 2;
  axis.pad_end = is_lopsided ? choose.below(axis.size) : (axis.size - 1) / 2;
  return axis;
}

// Most real windows are square, and engines have special paths for those.
std::vector<Geometry> choose_geometries(Choices& choose, size_t count, bool dilations, bool pads) {
  std::vector<Geometry> axes(count, choose_geometry(choose, dilations, pads));
  if (choose.one_in(3)) {
    for (Geometry& axis : axes) axis = choose_geometry(choose, dilations, pads);
  }
  return axes;
}

void describe(const std::vector<Geometry>& axes, Window& window) {
  Integers strides;
  Integers dilations;
  Integers pads(2 * axes.size());
  for (size_t i = 0; i < axes.size(); ++i) {
    window.kernel.push_back(axes[i].size);
    strides.push_back(axes[i].stride);
    dilations.push_back(axes[i].dilation);
    pads[i] = axes[i].pad_begin;
    pads[axes.size() + i] = axes[i].pad_end;
  }
  if (std::ranges::max(strides) > 1) window.attributes["strides"] = strides;
  if (std::ranges::max(dilations) > 1) window.attributes["dilations"] = dilations;
  if (std::ranges::max(pads) > 0) window.attributes["pads"] = pads;
}

}  // namespace

Window choose_window(Choices& choose, const Shape& input, WindowOptions options) {
  const std::string auto_pad =
      choose.one_in(8) ? choose.pick({"SAME_UPPER", "SAME_LOWER", "VALID"}) : "";
  const bool rounds_up = options.ceil_mode && auto_pad.empty() && choose.one_in(4);
  const bool pads = auto_pad.empty() && !choose.one_in(3);
  std::vector<Geometry> axes = choose_geometries(choose, input.size() - 2, options.dilations, pads);
  Window window{.output = input};
  for (size_t i = 0; i < axes.size(); ++i) {
    Geometry& axis = axes[i];
    int64_t& size = window.output[2 + i];
    // A dilated window could step over a shorter input altogether.
    axis.dilation = std::min(axis.dilation, size);
    if (auto_pad.starts_with("SAME")) {
      size = (size + axis.stride - 1) / axis.stride;
      continue;
    }
    while (reach_of(axis) > size + axis.pad_begin + axis.pad_end) {
      --axis.size;
      axis.pad_begin = std::min(axis.pad_begin, axis.size - 1);
      axis.pad_end = std::min(axis.pad_end, axis.size - 1);
    }
    const int64_t travel = size + axis.pad_begin + axis.pad_end - reach_of(axis);
    const int64_t last = (travel + (rounds_up ? axis.stride - 1 : 0)) / axis.stride;
    const bool drops = last * axis.stride >= size + axis.pad_begin;
    window.drops_last |= drops;
    size = drops ? last : last + 1;
  }
  describe(axes, window);
  if (!auto_pad.empty()) window.attributes["auto_pad"] = auto_pad;
  if (rounds_up) window.attributes["ceil_mode"] = int64_t{1};
  return window;
}

Window choose_transposed_window(Draft& draft, const Shape& input) {
  Choices& choose = draft.choose;
  bool states_shape = choose.one_in(6);
  std::vector<Geometry> axes = choose_geometries(choose, input.size() - 2, true, choose.one_in(2));
  Window window{.output = input};
  Integers extra;
  for (size_t i = 0; i < axes.size(); ++i) {
    Geometry& axis = axes[i];
    if (room_for(draft, window.output) < 3) axis = {};
    extra.push_back(choose.below(axis.stride));
    const int64_t whole = (input[2 + i] - 1) * axis.stride + reach_of(axis) + extra.back();
    if (axis.pad_begin + axis.pad_end >= whole) axis.pad_begin = axis.pad_end = 0;
    window.output[2 + i] = whole - axis.pad_begin - axis.pad_end;
    // ONNX's shape inference loses the rank at a stated size below the input's.
    states_shape &= window.output[2 + i] >= input[2 + i];
  }
  for (Geometry& axis : axes) {
    if (states_shape) axis.pad_begin = axis.pad_end = 0;
  }
  describe(axes, window);
  if (std::ranges::max(extra) > 0) window.attributes["output_padding"] = extra;
  if (states_shape)
    window.attributes["output_shape"] = Integers(window.output.begin() + 2, window.output.end());
  return window;
}

}  // namespace exactq::fuzz
