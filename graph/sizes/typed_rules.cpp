#include <fmt/format.h>

#include <algorithm>
#include <bit>

#include "graph/sizes/rules.hpp"

namespace exactq::sizes {
namespace {

constexpr int64_t kMostElements = 64;

int64_t number_at(const Tensor& tensor, int64_t index) {
  return is_integer(tensor.type()) ? tensor.integer_at(index)
                                   : std::bit_cast<int64_t>(tensor.real_at(index));
}

bool pads_by_size(const ModelNode& node) {
  return attribute_of<std::string>(node, "auto_pad", "").starts_with("SAME");
}

class AxisRule {
 public:
  AxisRule(const Node& node, const ModelNode& origin, const Operands& inputs, const Shape& to,
           Pins& pins)
      : node_(node), origin_(origin), inputs_(inputs), x_(inputs[0].axes()), to_(to), pins_(pins) {}

  SizeList operator()(const op::Quantize& op) { return with_parameters(op.granularity); }
  SizeList operator()(const op::Dequantize& op) { return with_parameters(op.granularity); }
  SizeList operator()(const op::DynamicParameter&) { return {}; }
  SizeList operator()(const op::Resample&) { return anything(); }

  // Only axes of size 1 come and go.
  SizeList operator()(const op::Reshape&) {
    SizeList rest = x_;
    std::erase(rest, Size{1});
    SizeList axes = fixed(to_);
    auto next = rest.begin();
    for (Size& axis : axes) {
      if (axis.value == 1) continue;
      if (next == rest.end() || next->value != axis.value) return anything();
      axis = *next++;
    }
    return next == rest.end() ? axes : anything();
  }

  // Only a transposition is recognized.
  SizeList operator()(const op::Move& move) {
    if (!any_varies(x_) || move.offsets.size() != x_.size()) return anything();
    const Shape strides = row_major_strides(inputs_[0].value->shape);
    SizeList axes = fixed(to_);
    size_t varying = 0;
    for (size_t axis = 0; axis < axes.size(); ++axis) {
      const std::vector<int64_t>& table = move.offsets[axis];
      for (size_t from = 0; from < x_.size() && table.size() > 1; ++from) {
        if (table[0] == 0 && table[1] == strides[from] && x_[from].value == to_[axis])
          axes[axis] = x_[from];
      }
      varying += axes[axis].varies() ? 1 : 0;
    }
    return std::cmp_equal(varying, std::ranges::count_if(x_, &Size::varies)) ? axes : anything();
  }

  SizeList operator()(const op::Concat& concat) {
    SizeList axes = x_;
    SizeList lengths;
    for (const Operand& part : inputs_) {
      lengths.push_back(part.axes()[concat.axis]);
      for (int axis = 0; axis < std::ssize(axes); ++axis) {
        if (axis != concat.axis) pins_.require_equal(axes[axis], part.axes()[axis]);
      }
    }
    axes[concat.axis] = derived("sum", lengths, to_[concat.axis]);
    return axes;
  }

  SizeList operator()(const op::Gather& gather) {
    SizeList axes = x_;
    const SizeList& indices = inputs_[1].axes();
    axes.insert(axes.erase(axes.begin() + gather.axis), indices.begin(), indices.end());
    return axes;
  }

  SizeList operator()(const op::Conv& conv) {
    const SizeList& weights = inputs_[1].axes();
    if (any_varies(weights)) return anything();
    pins_.require_equal(x_[1], {x_[1].value});
    SizeList axes = windowed(conv.window, conv.transposed);
    axes[1] = {to_[1]};
    return axes;
  }

  SizeList operator()(const op::Pool& pool) { return windowed(pool.window, false); }

  SizeList operator()(const op::MatMul&) {
    const SizeList& b = inputs_[1].axes();
    pins_.require_equal(x_.back(), b.end()[-2]);
    SizeList axes = broadcast({x_.begin(), x_.end() - 2}, {b.begin(), b.end() - 2});
    axes.insert(axes.end(), {x_.end()[-2], b.back()});
    return axes;
  }

  SizeList operator()(const op::Gemm& gemm) {
    const SizeList& b = inputs_[1].axes();
    pins_.require_equal(x_[gemm.transpose_a ? 0 : 1], b[gemm.transpose_b ? 1 : 0]);
    return {x_[gemm.transpose_a ? 1 : 0], b[gemm.transpose_b ? 0 : 1]};
  }

  SizeList operator()(const op::Reduce& reduce) {
    SizeList axes = x_;
    for (const int axis : reduce.axes) axes[axis] = {1};
    return axes;
  }

  SizeList operator()(const op::TopK& top) {
    SizeList axes = x_;
    axes[top.axis] = {top.count};
    return axes;
  }

  SizeList operator()(const auto&) {
    SizeList axes = x_;
    if (!is_any_of<op::Binary, op::Sum, op::Where, op::Affine>(node_.op)) return axes;
    for (const Operand& input : inputs_) axes = broadcast(axes, input.axes());
    return axes;
  }

 private:
  SizeList anything() const {
    SizeList all;
    for (const Operand& input : inputs_)
      all.insert(all.end(), input.axes().begin(), input.axes().end());
    SizeList axes;
    for (const int64_t size : to_)
      axes.push_back(derived(fmt::format("{}[{}]", fmt::ptr(&node_), axes.size()), all, size));
    return axes;
  }

  SizeList with_parameters(op::Granularity granularity) {
    if (granularity.axis != op::Granularity::kPerTensor && granularity.block_size == 0 &&
        !any_varies(inputs_[1].axes()) && !any_varies(inputs_[2].axes())) {
      pins_.require_equal(x_[granularity.axis], inputs_[1].axes()[0]);
    }
    return x_;
  }

  // Branches that shrink an image alike get equal sizes, whatever their windows are.
  SizeList windowed(const op::Window& window, bool transposed) const {
    const bool is_irregular = transposed || attribute_of<int64_t>(origin_, "ceil_mode", 0) != 0;
    SizeList axes = x_;
    for (size_t i = 2; i < axes.size(); ++i) {
      const op::WindowAxis& axis = window[i - 2];
      const int64_t growth = pads_by_size(origin_)
                                 ? 0
                                 : axis.pad_begin + axis.pad_end - (axis.size - 1) * axis.dilation;
      if (is_irregular) {
        axes[i] = derived(fmt::format("{}[{}]", fmt::ptr(&node_), i), {x_[i]}, to_[i]);
      } else if (growth != 0 || axis.stride != 1) {
        axes[i] = derived("window", {x_[i], {growth}, {axis.stride}}, to_[i]);
      }
    }
    return axes;
  }

  const Node& node_;
  const ModelNode& origin_;
  const Operands& inputs_;
  const SizeList& x_;
  const Shape& to_;
  Pins& pins_;
};

bool is_length(const Size& size) { return size.value >= 0 && !size.may_be_negative; }

// One element of an elementwise operator's result. Exporters work out shapes with these.
Size computed(const Node& node, const SizeList& x, const Operands& inputs, DataType type,
              int64_t value) {
  const auto is_wide = [](DataType each) { return is_integer(each) && bit_width(each) >= 32; };
  const bool on_integers = is_wide(inputs.back().value->type);
  const auto is = [&](op::Binary::Kind kind) {
    return on_integers && node.op == Operator(op::Binary{kind});
  };
  if (is_any_of<op::Cast>(node.op) && on_integers && is_wide(type) && x[0].value == value)
    return x[0];
  if (is_any_of<op::Where>(node.op) && !x[0].varies()) return x[x[0].value != 0 ? 1 : 2];
  if (is(op::Binary::Mul) && product(x).value == value) return product(x);
  const auto is_negative = [](const Size& size) { return !size.varies() && size.value < 0; };
  if (is(op::Binary::Equal) && std::ranges::any_of(x, is_length) &&
      std::ranges::any_of(x, is_negative)) {
    return {0};
  }
  const bool is_sum = is(op::Binary::Add);
  Size result = derived(is_sum ? "sum" : fmt::to_string(fmt::ptr(&node)), x, value);
  const bool keeps_sign = (is_sum || is(op::Binary::Div)) && std::ranges::all_of(x, is_length);
  result.may_be_negative = result.varies() && !keeps_sign;
  return result;
}

SizeList moved_elements(const op::Move& move, const SizeList& x) {
  std::vector<int64_t> offsets{0};
  for (const std::vector<int64_t>& table : move.offsets) {
    if (std::ranges::count(table, op::Move::kFill) != 0) return {};
    std::vector<int64_t> longer;
    for (const int64_t outer : offsets) {
      for (const int64_t offset : table) longer.push_back(outer + offset);
    }
    offsets = std::move(longer);
  }
  SizeList elements;
  for (const int64_t offset : offsets) elements.push_back(x[offset]);
  return elements;
}

SizeList elements_of(const Node& node, const Operands& inputs, const Value& output) {
  std::vector<SizeList> lists;
  for (const Operand& input : inputs) {
    std::optional<SizeList> elements = input.elements();
    if (!elements) return {};
    lists.push_back(std::move(*elements));
  }
  if (is_any_of<op::Reshape>(node.op)) return lists[0];
  if (const auto* move = std::get_if<op::Move>(&node.op)) return moved_elements(*move, lists[0]);
  SizeList result;
  if (node.op == Operator(op::Concat{0})) {
    for (const SizeList& list : lists) result.insert(result.end(), list.begin(), list.end());
  } else if (is_elementwise(node.op) || is_any_of<op::Cast>(node.op)) {
    for (int64_t i = 0; i < output.constant.size(); ++i) {
      SizeList x;
      for (size_t k = 0; k < inputs.size(); ++k)
        x.push_back(lists[k][broadcast_index(i, inputs[k].value->shape, output.shape)]);
      result.push_back(computed(node, x, inputs, output.type, number_at(output.constant, i)));
    }
  }
  return result;
}

}  // namespace

std::optional<SizeList> Operand::elements() const {
  if (!value->constant || value->constant.size() > kMostElements || any_varies(axes()))
    return std::nullopt;
  if (!tracked->elements.empty()) return tracked->elements;
  SizeList all;
  for (int64_t i = 0; i < value->constant.size(); ++i) {
    Size& size = all.emplace_back(Size{number_at(value->constant, i)});
    if (!tracked->contents_vary) continue;
    size = unknown(fmt::format("{} {} at {}", fmt::ptr(value), name, i), size.value);
    size.may_be_negative = true;
  }
  return all;
}

bool places_windows_by_size(const ModelNode& node) {
  return pads_by_size(node) || attribute_of<int64_t>(node, "ceil_mode", 0) != 0 ||
         node.attributes.contains("output_shape");
}

Tracked track_typed(const Node& node, const ModelNode& origin, const Operands& inputs,
                    const Value& output, Pins& pins) {
  Tracked result{std::visit(AxisRule(node, origin, inputs, output.shape, pins), node.op)};
  result.contents_vary =
      std::ranges::any_of(inputs, [](const Operand& x) { return x.tracked->contents_vary; });
  if (result.contents_vary && output.constant && output.constant.size() > 0 &&
      output.constant.size() <= kMostElements && !any_varies(result.axes)) {
    result.elements = elements_of(node, inputs, output);
    result.contents_vary = result.elements.empty() || any_varies(result.elements);
  }
  return result;
}

}  // namespace exactq::sizes
