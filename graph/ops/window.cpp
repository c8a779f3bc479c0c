#include "graph/ops/window.hpp"

#include <algorithm>

#include "graph/ops/shape_rules.hpp"

namespace exactq::ops {
namespace {

enum class AutoPad : uint8_t { NotSet, Valid, SameUpper, SameLower };

bool is_same(AutoPad mode) { return mode == AutoPad::SameUpper || mode == AutoPad::SameLower; }

int64_t extent_of(const op::WindowAxis& axis) { return (axis.size - 1) * axis.dilation + 1; }

// The default of each of these lists is its lowest legal value.
Integers window_list(NodeReader& node, std::string_view name, size_t count, int64_t lowest) {
  Integers values = node.attribute<Integers>(name).value_or(Integers(count, lowest));
  require_count(values.size(), count, name);
  for (const int64_t value : values) checked_size(value, lowest, name);
  return values;
}

struct StatedWindow {
  op::Window window;
  AutoPad auto_pad;
};

StatedWindow stated_window(NodeReader& node, const Shape& input, const Shape& kernel) {
  const size_t rank = input.size() - 2;
  require_count(kernel.size(), rank, "kernel_shape");
  const Integers strides = window_list(node, "strides", rank, 1);
  const Integers dilations = window_list(node, "dilations", rank, 1);
  const Integers pads = window_list(node, "pads", 2 * rank, 0);
  StatedWindow stated{{}, AutoPad::NotSet};
  // Some exporters write an empty text for the default, and ONNX Runtime takes it.
  if (node.attribute<std::string>("auto_pad") != "") {
    stated.auto_pad =
        node.choice<AutoPad>("auto_pad", {"NOTSET", "VALID", "SAME_UPPER", "SAME_LOWER"});
  }
  if (stated.auto_pad != AutoPad::NotSet && std::ranges::max(pads) != 0) {
    throw BadInput("has both pads and auto_pad");
  }
  for (size_t i = 0; i < rank; ++i) {
    stated.window.push_back({checked_size(kernel[i], 1, "kernel_shape"), strides[i], dilations[i],
                             pads[i], pads[rank + i]});
    checked_size(extent_of(stated.window.back()), 1, "the dilated kernel");
  }
  return stated;
}

int64_t leading_share(int64_t padding, AutoPad mode) {
  return mode == AutoPad::SameUpper ? divide_down(padding, 2) : divide_up(padding, 2);
}

int64_t window_count(const op::WindowAxis& axis, int64_t size, bool ceil_mode) {
  const int64_t travel = size + axis.pad_begin + axis.pad_end - extent_of(axis);
  if (!ceil_mode) return divide_down(travel, axis.stride) + 1;
  // A last window that would start in the end's padding is dropped.
  const int64_t last = divide_up(travel, axis.stride);
  return last * axis.stride >= size + axis.pad_begin ? last : last + 1;
}

}  // namespace

PlacedWindow read_window(NodeReader& node, const Shape& input, const Shape& kernel,
                         bool ceil_mode) {
  auto [window, auto_pad] = stated_window(node, input, kernel);
  Shape shape = input;
  for (size_t i = 0; i < window.size(); ++i) {
    op::WindowAxis& axis = window[i];
    const int64_t size = input[2 + i];
    if (is_same(auto_pad)) {
      const int64_t reach = (divide_up(size, axis.stride) - 1) * axis.stride + extent_of(axis);
      if (reach < size - 1) {
        node.note_ambiguity(
            "auto_pad's formula gives a negative padding, which ONNX's shape inference takes as "
            "zero");
      }
      const int64_t padding = std::max<int64_t>(reach - size, 0);
      axis.pad_begin = leading_share(padding, auto_pad);
      axis.pad_end = padding - axis.pad_begin;
    }
    shape[2 + i] = window_count(axis, size, ceil_mode);
    if (shape[2 + i] < 1) {
      throw BadInput("the window {} does not fit in the input {}", to_string(kernel),
                     to_string(input));
    }
  }
  return {std::move(window), std::move(shape)};
}

PlacedWindow read_transposed_window(NodeReader& node, const Shape& input, const Shape& kernel) {
  auto [window, auto_pad] = stated_window(node, input, kernel);
  const Integers extra = window_list(node, "output_padding", window.size(), 0);
  std::optional<Integers> wanted = node.attribute<Integers>("output_shape");
  // Some exporters put the batch and the channels first.
  if (wanted && wanted->size() == input.size()) wanted->erase(wanted->begin(), wanted->begin() + 2);
  if (wanted) require_count(wanted->size(), window.size(), "output_shape");

  Shape shape = input;
  for (size_t i = 0; i < window.size(); ++i) {
    op::WindowAxis& axis = window[i];
    if (extra[i] >= std::max(axis.stride, axis.dilation))
      throw BadInput("output_padding is {}, and must be below the stride or dilation", extra[i]);
    const int64_t unpadded = (input[2 + i] - 1) * axis.stride + extent_of(axis);
    int64_t& size = shape[2 + i];
    if (wanted || is_same(auto_pad)) {
      size = checked_size(wanted ? (*wanted)[i] : input[2 + i] * axis.stride, 1, "an output size");
      const int64_t padding = unpadded + extra[i] - size;
      // An output_shape beyond the windows' reach grows at the end, as output_padding does.
      axis.pad_begin = padding < 0 && !is_same(auto_pad) ? 0 : leading_share(padding, auto_pad);
    } else {
      size = checked_size(unpadded + extra[i] - axis.pad_begin - axis.pad_end, 1, "an output size");
    }
    axis.pad_end = unpadded - axis.pad_begin - size;
  }
  return {std::move(window), std::move(shape)};
}

}  // namespace exactq::ops
