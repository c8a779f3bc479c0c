#include <fmt/format.h>

#include <algorithm>
#include <bit>
#include <cmath>
#include <numeric>

#include "graph/limits.hpp"
#include "graph/sizes/rules.hpp"

namespace exactq::sizes {
namespace {

using Integers = std::vector<int64_t>;

struct Opaque {};

// The model has been read, so its nodes are valid.
class Shaping {
 public:
  Shaping(const ModelNode& node, const Operands& inputs, size_t output, Tracked& result, Pins& pins)
      : node_(node), inputs_(inputs), output_(output), result_(result), pins_(pins) {
    for (const Size& axis : result.axes) to_.push_back(axis.value);
  }

  void shape() {
    const int64_t rank = std::ssize(x());
    const auto start = attribute_of<int64_t>(node_, "start", 0);
    const auto first = x().begin() + std::clamp<int64_t>(start < 0 ? start + rank : start, 0, rank);
    give_elements({first, first + to_[0]});
  }

  void size() { give_elements({product(x())}); }

  void constant_of_shape() { give(lengths(list(0))); }

  void range() {
    const SizeList all{list(0)[0], list(1)[0], list(2)[0]};
    const bool counts =
        is_integer(inputs_[0].value->type) && all[0] == Size{0} && all[2] == Size{1};
    give(counts ? lengths({all[1]}) : SizeList{derived(name(), all, to_[0])});
  }

  void reshape() {
    const SizeList given = list(1);
    SizeList axes = lengths(given);
    const auto inferred = std::ranges::find(given, Size{-1}) - given.begin();
    for (int64_t axis = 0; axis < std::ssize(axes); ++axis) {
      if (axis == inferred) {
        axes[axis] = {1};
      } else if (given[axis] == Size{0} && attribute_of<int64_t>(node_, "allowzero", 0) == 0) {
        axes[axis] = x()[axis];
      }
    }
    if (inferred < std::ssize(axes)) {
      axes[inferred] = quotient(product(x()), product(axes));
    } else {
      pins_.require_equal(product(x()), product(axes));
    }
    give(axes);
  }

  void flatten() {
    const auto axis = attribute_of<int64_t>(node_, "axis", 1);
    const auto middle = axis < 0 ? x().end() + axis : x().begin() + axis;
    give({product({x().begin(), middle}), product({middle, x().end()})});
  }

  void squeeze() {
    const bool has_axes = has(1) || node_.attributes.contains("axes");
    if (!has_axes && any_varies(x())) throw Opaque{};
    if (!has_axes) return;
    SizeList axes = x();
    Integers dropped = axes_at("axes", 1, x().size());
    std::ranges::sort(dropped, std::greater());
    for (const int64_t axis : dropped) {
      pins_.require_equal(axes[axis], {1});
      axes.erase(axes.begin() + axis);
    }
    give(axes);
  }

  void unsqueeze() {
    SizeList axes = x();
    Integers added = axes_at("axes", 1, to_.size());
    std::ranges::sort(added);
    for (const int64_t axis : added) axes.insert(axes.begin() + axis, {1});
    give(axes);
  }

  void transpose() {
    Integers order = axes_at("perm", 1, x().size());
    if (!node_.attributes.contains("perm")) std::ranges::reverse(order);
    SizeList axes;
    for (const int64_t axis : order) axes.push_back(x()[axis]);
    give(axes);
  }

  void expand() {
    SizeList wanted = list(1);
    for (Size& size : wanted) size.may_be_negative = false;
    give(broadcast(x(), wanted));
  }

  void tile() {
    SizeList axes = list(1);
    for (size_t axis = 0; axis < axes.size(); ++axis) axes[axis] = product({x()[axis], axes[axis]});
    give(lengths(axes));
  }

  void slice() {
    const SizeList starts = list("starts", 1);
    const SizeList ends = list("ends", 2);
    const SizeList steps = has(4) ? list(4) : SizeList(starts.size(), {1});
    const Integers sliced = axes_at("axes", 3, x().size());
    SizeList axes = x();
    for (size_t i = 0; i < starts.size(); ++i) {
      Size& size = axes[sliced[i]];
      const bool reaches_end =
          ends[i] == size || (!ends[i].varies() && ends[i].value >= limits::kElements);
      if (starts[i] != Size{0} || steps[i] != Size{1} || !reaches_end)
        size = derived("slice", {size, starts[i], ends[i], steps[i]}, to_[sliced[i]]);
    }
    give(axes);
  }

  void split() {
    const int64_t axis = axis_attribute(0);
    SizeList axes = x();
    SizeList causes = list("split", 1);
    if (causes.empty()) causes = {axes[axis]};
    axes[axis] = derived(name(), causes, to_[axis]);
    give(axes);
  }

  void pad() {
    const SizeList pads = list("pads", 1);
    const Integers padded = axes_at("axes", 3, x().size());
    SizeList axes = x();
    for (size_t i = 0; i < padded.size(); ++i) {
      const SizeList all{axes[padded[i]], pads[i], pads[padded.size() + i]};
      if (all[1] != Size{0} || all[2] != Size{0})
        axes[padded[i]] = derived("pad", all, to_[padded[i]]);
    }
    give(axes);
  }

  void gather() {
    SizeList axes = x();
    const SizeList& indices = inputs_[1].axes();
    axes.insert(axes.erase(axes.begin() + axis_attribute(0)), indices.begin(), indices.end());
    give(axes);
  }

  void gather_elements() { give(inputs_[1].axes()); }

  void top_k() {
    SizeList axes = x();
    Size& count = axes[axis_attribute(-1)];
    count = list(1)[0];
    give(lengths(axes));
  }

  void resize() {
    const bool has_sizes = has(3) && element_count(inputs_[3].value->shape) != 0;
    const SizeList given = list(has_sizes ? 3 : std::min<size_t>(inputs_.size() - 1, 2));
    if (inputs_.size() > 2 && has(1) && inputs_[1].tracked->contents_vary) throw Opaque{};
    // A crop moves elements even where the length stays.
    if (any_varies(x()) && attribute_of<std::string>(node_, "coordinate_transformation_mode", "") ==
                               "tf_crop_and_resize")
      throw Opaque{};
    const bool stretches =
        attribute_of<std::string>(node_, "keep_aspect_ratio_policy", "stretch") == "stretch";
    SizeList causes = x();
    causes.insert(causes.end(), given.begin(), given.end());
    const Integers resized = axes_at("axes", inputs_.size(), x().size());
    SizeList axes = x();
    for (size_t i = 0; i < resized.size(); ++i) {
      Size& size = axes[resized[i]];
      const int64_t to = to_[resized[i]];
      const auto scale = std::bit_cast<double>(given[i].value);
      if (has_sizes) {
        size = stretches ? given[i] : derived(name(i), causes, to);
      } else if (!given[i].varies() && scale == std::floor(scale)) {
        size.value = to;
      } else {
        size = derived("resize", {size, given[i]}, to);
      }
    }
    give(lengths(axes));
  }

  // Each axis is a multiple or a fraction of the input's.
  void proportional() {
    SizeList axes = x();
    for (size_t axis = 0; axis < axes.size(); ++axis) axes[axis].value = to_[axis];
    give(axes);
  }

  void cumulative_sum() {
    if (inputs_[1].tracked->contents_vary) throw Opaque{};
    proportional();
  }

 private:
  const SizeList& x() const { return inputs_[0].axes(); }
  bool has(size_t input) const { return input < inputs_.size() && inputs_[input]; }

  std::string name(size_t axis = 0) const {
    return fmt::format("{} {}[{}]", fmt::ptr(&node_), output_, axis);
  }

  SizeList list(size_t input) const {
    std::optional<SizeList> elements = inputs_[input].elements();
    if (!elements) throw Opaque{};
    return std::move(*elements);
  }

  SizeList list(const std::string& attribute, size_t input) const {
    return has(input) ? list(input) : fixed(attribute_of<Integers>(node_, attribute, {}));
  }

  // By default, all.
  Integers axes_at(const std::string& attribute, size_t input, size_t rank) const {
    Integers axes;
    for (const Size& axis : list(attribute, input)) {
      if (axis.varies()) throw Opaque{};
      axes.push_back(axis.value < 0 ? axis.value + static_cast<int64_t>(rank) : axis.value);
    }
    if (has(input) || node_.attributes.contains(attribute)) return axes;
    axes.resize(rank);
    std::iota(axes.begin(), axes.end(), 0);
    return axes;
  }

  int64_t axis_attribute(int64_t otherwise) const {
    const auto axis = attribute_of<int64_t>(node_, "axis", otherwise);
    return axis < 0 ? axis + std::ssize(x()) : axis;
  }

  // The output's sizes, from the numbers that ask for them. A negative one asks for another.
  SizeList lengths(SizeList wanted) const {
    for (size_t axis = 0; axis < wanted.size(); ++axis) {
      Size& size = wanted[axis];
      if (!size.may_be_negative && size.value == to_[axis]) continue;
      size = derived(name(axis), {size}, to_[axis]);
    }
    return wanted;
  }

  void give(SizeList axes) {
    if (!std::ranges::equal(axes, to_, {}, &Size::value)) throw Opaque{};
    result_.axes = std::move(axes);
    for (size_t i = 0; i < inputs_.size(); ++i) {
      const bool is_parameter =
          i > 0 || node_.op_type == "ConstantOfShape" || node_.op_type == "Range";
      if (!is_parameter || !has(i) || !inputs_[i].tracked->contents_vary) continue;
      result_.contents_vary = true;
      result_.elements.clear();
    }
  }

  void give_elements(SizeList elements) {
    result_.contents_vary = any_varies(elements);
    result_.elements = std::move(elements);
  }

  const ModelNode& node_;
  const Operands& inputs_;
  const size_t output_;
  Tracked& result_;
  Pins& pins_;
  Shape to_;
};

}  // namespace

bool track_shaping(const ModelNode& node, const Operands& inputs, size_t output, Tracked& result,
                   Pins& pins) {
  static const std::map<std::string_view, void (Shaping::*)()> kRules{
      {"ConstantOfShape", &Shaping::constant_of_shape},
      {"CumSum", &Shaping::cumulative_sum},
      {"DepthToSpace", &Shaping::proportional},
      {"Dropout", &Shaping::proportional},
      {"Expand", &Shaping::expand},
      {"Flatten", &Shaping::flatten},
      {"Gather", &Shaping::gather},
      {"GatherElements", &Shaping::gather_elements},
      {"Pad", &Shaping::pad},
      {"Range", &Shaping::range},
      {"Reshape", &Shaping::reshape},
      {"Resize", &Shaping::resize},
      {"Shape", &Shaping::shape},
      {"Size", &Shaping::size},
      {"Slice", &Shaping::slice},
      {"SpaceToDepth", &Shaping::proportional},
      {"Split", &Shaping::split},
      {"Squeeze", &Shaping::squeeze},
      {"Tile", &Shaping::tile},
      {"TopK", &Shaping::top_k},
      {"Transpose", &Shaping::transpose},
      {"Trilu", &Shaping::proportional},
      {"Unsqueeze", &Shaping::unsqueeze}};
  const auto rule = kRules.find(node.op_type);
  if (rule == kRules.end()) return false;
  try {
    (Shaping(node, inputs, output, result, pins).*rule->second)();
  } catch (const Opaque&) {
    result.is_opaque = true;
  }
  return true;
}

}  // namespace exactq::sizes
