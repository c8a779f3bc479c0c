#include <algorithm>
#include <cmath>

#include "graph/limits.hpp"
#include "graph/ops/readers.hpp"
#include "graph/ops/resize_axis.hpp"
#include "graph/ops/steps.hpp"

namespace exactq::ops {
namespace {

enum class AspectPolicy : uint8_t { Stretch, NotLarger, NotSmaller };

Rational finite(double value, std::string_view what) {
  if (!std::isfinite(value)) throw NoMeaning("{} holds {}", what, value);
  return value;
}

ResizeMethod read_resize_method(NodeReader& node) {
  ResizeMethod method{node.choice<ResizeMethod::Mode>("mode", {"nearest", "linear", "cubic"})};
  if (node.opset() < 11) return method;
  method.coordinates = node.choice<ResizeMethod::Coordinates>(
      "coordinate_transformation_mode",
      {"half_pixel", "half_pixel_symmetric", "pytorch_half_pixel", "align_corners", "asymmetric",
       "tf_half_pixel_for_nn", "tf_crop_and_resize"});
  method.rounding = node.choice<ResizeMethod::Rounding>(
      "nearest_mode", {"round_prefer_floor", "round_prefer_ceil", "floor", "ceil"});
  method.cubic_coefficient = finite(node.real("cubic_coeff_a", -0.75F), "cubic_coeff_a");
  method.exclude_outside = node.flag("exclude_outside");
  method.antialias = node.flag("antialias");
  return method;
}

// Before opset 13, an empty tensor stands for an omitted one.
Operand nonempty_input(NodeReader& node, size_t index) {
  Operand x = node.optional_input(index);
  return x && x.size() != 0 ? x : Operand();
}

void apply_scales(NodeReader& node, const Tensor& scales, const std::vector<ResizeAxis*>& axes) {
  require_count(scales.size(), axes.size(), "scales");
  for (int64_t i = 0; i < scales.size(); ++i) {
    ResizeAxis& axis = *axes[i];
    axis.scale = finite(scales.real_at(i), "scales");
    if (axis.scale <= 0) throw BadInput("scales holds {}", scales.real_at(i));
    const Rational length = axis.scale * static_cast<long>(axis.input_size);
    if (length > static_cast<long>(limits::kElements)) {
      throw BadInput("scale {} is past the limit of {} elements", scales.real_at(i),
                     limits::kElements);
    }
    // Runtimes multiply in float32, which makes 10 * 0.7f the 7 that its author meant.
    axis.output_size = round_down(length);
    const auto rounded =
        static_cast<float>(scales.real_at(i) * static_cast<double>(axis.input_size));
    if (rounded == static_cast<double>(axis.output_size + 1)) {
      ++axis.output_size;
      node.note_ambiguity("Resize's output is one shorter if its length is computed exactly");
    }
  }
}

void apply_sizes(const Integers& sizes, AspectPolicy policy, const std::vector<ResizeAxis*>& axes) {
  require_count(sizes.size(), axes.size(), "sizes");
  std::vector<Rational> scales;
  for (size_t i = 0; i < sizes.size(); ++i) {
    const long size = checked_size(sizes[i], 0, "a size");
    const long input_size = axes[i]->input_size;
    if (input_size == 0 && size != 0) throw BadInput("an empty axis cannot grow");
    scales.push_back(input_size == 0 ? Rational(1) : Rational(Rational(size) / input_size));
  }
  if (policy != AspectPolicy::Stretch) {
    const Rational common =
        policy == AspectPolicy::NotLarger ? std::ranges::min(scales) : std::ranges::max(scales);
    std::ranges::fill(scales, common);
  }
  for (size_t i = 0; i < sizes.size(); ++i) {
    ResizeAxis& axis = *axes[i];
    axis.scale = scales[i];
    axis.output_size = round_down(axis.scale * static_cast<long>(axis.input_size) + Rational(1, 2));
  }
}

void apply_crop(const Tensor& roi, const std::vector<ResizeAxis*>& axes) {
  require_count(roi.size(), 2 * axes.size(), "roi");
  for (int64_t i = 0; i < std::ssize(axes); ++i) {
    axes[i]->crop_start = finite(roi.real_at(i), "roi");
    axes[i]->crop_end = finite(roi.real_at(std::ssize(axes) + i), "roi");
  }
}

std::vector<ResizeAxis> read_resize_axes(NodeReader& node, const Operand& x, bool crops) {
  std::vector<ResizeAxis> all;
  for (const int64_t size : x.shape) all.push_back({size, size});
  const auto given = node.attribute<Integers>("axes");
  std::vector<ResizeAxis*> axes;
  for (const int axis : given ? checked_axes(*given, x.rank()) : axes_between(0, x.rank())) {
    axes.push_back(&all[axis]);
  }
  const bool has_roi = node.opset() >= 11;
  const Operand scales = nonempty_input(node, has_roi ? 2 : 1);
  const bool has_sizes = static_cast<bool>(nonempty_input(node, 3));
  if (static_cast<bool>(scales) == has_sizes) throw BadInput("needs either scales or sizes");
  const auto policy = node.choice<AspectPolicy>("keep_aspect_ratio_policy",
                                                {"stretch", "not_larger", "not_smaller"});
  if (!has_sizes && policy != AspectPolicy::Stretch)
    throw BadInput("keep_aspect_ratio_policy needs sizes, not scales");
  has_sizes ? apply_sizes(node.integer_input(3), policy, axes)
            : apply_scales(node, node.value_of(scales), axes);
  if (has_roi) node.optional_input(1);  // Only a crop uses it.
  if (crops) apply_crop(node.value_of(node.input(1)), axes);
  return all;
}

Operand resample(NodeReader& node, const Operand& x, const ResizeMethod& method,
                 const std::vector<ResizeAxis>& axes, const Shape& shape, const Operand& fill) {
  op::Resample op{.cubic = method.mode == ResizeMethod::Mode::Cubic};
  if (op.cubic && is_integer(x.type))
    throw Unsupported("mode = 'cubic' is not supported on integers");
  for (int axis = 0; axis < x.rank(); ++axis) {
    if (!axes[axis].changes()) continue;
    op.axes.push_back({axis, resize_taps(method, axes[axis])});
    // About what a tap takes, with its numerator and denominator.
    constexpr int64_t kTapBytes = 128;
    for (const auto& taps : op.axes.back().taps) node.reserve_bytes(std::ssize(taps) * kTapBytes);
  }
  return op.axes.empty() ? x : node.emit(std::move(op), {x, fill}, x.type, shape);
}

}  // namespace

void read_resize(NodeReader& node) {
  const Operand x = node.input(0);
  const ResizeMethod method = read_resize_method(node);
  const bool crops = method.coordinates == ResizeMethod::Coordinates::Crop;
  const float outside = node.real("extrapolation_value", 0);
  const Operand fill =
      crops && outside != 0 ? attribute_constant(node, outside, x.type) : Operand();
  const std::vector<ResizeAxis> axes = read_resize_axes(node, x, crops);
  Shape shape;
  for (const ResizeAxis& axis : axes) {
    if (axis.changes() && axis.output_size > limits::kResizeTaps) {
      throw BadInput("size {} is past Resize's limit of {}", axis.output_size, limits::kResizeTaps);
    }
    shape.push_back(axis.output_size);
    if (has_close_position(method, axis)) {
      node.note_ambiguity(
          "Resize has a position so near a boundary that float32 may put it on either side");
    }
  }
  limits::check_shape(shape);
  if (method.mode != ResizeMethod::Mode::Nearest) {
    if (x.type == Bool) throw BadInput("bool cannot be interpolated");
    return node.output(resample(node, x, method, axes, shape, fill));
  }
  const auto source = [&](int axis, int64_t position) {
    return axes[axis].changes() ? nearest_source(method, axes[axis], position) : position;
  };
  node.output(move_along_axes(node, x, shape, source, fill));
}

}  // namespace exactq::ops
