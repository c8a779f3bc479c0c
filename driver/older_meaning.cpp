#include "driver/older_meaning.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <map>
#include <set>

#include "graph/streams.hpp"

namespace exactq {
namespace {

template <class T>
bool has_attribute(const ModelNode& node, const std::string& name, const T& value) {
  const auto found = node.attributes.find(name);
  return found != node.attributes.end() && found->second == Attribute(value);
}

bool has_input(const ModelNode& node, size_t index) {
  return index < node.inputs.size() && !node.inputs[index].empty();
}

// A SAME padding falls short of the input only with strides that are longer than the window.
bool may_pad_negatively(const ModelNode& node) {
  const auto integers = [&](const std::string& name) {
    const auto found = node.attributes.find(name);
    return found == node.attributes.end() ? std::vector<int64_t>()
                                          : std::get<std::vector<int64_t>>(found->second);
  };
  const auto pads = [&](const char* mode) {
    return has_attribute(node, "auto_pad", std::string(mode));
  };
  if (!node.op_type.ends_with("Pool") || !(pads("SAME_UPPER") || pads("SAME_LOWER"))) return false;
  const std::vector<int64_t> strides = integers("strides");
  return !strides.empty() &&
         !std::ranges::equal(strides, integers("kernel_shape"), std::less_equal());
}

// Version 1 took codes for a Q's only at a DQ. So it rounded a real factor that came from a product
// by way of codes that no DQ read. These are the products that take such a factor.
std::set<std::string> products_behind_bare_codes(const Model& model, const Graph& graph) {
  enum Source : uint8_t { Quantized, Unquantized, BareCodes };
  std::vector<Source> sources(graph.values.size(), Quantized);
  const auto is_narrow = [&](ValueId id) {
    const DataType type = graph.values[id].type;
    return is_integer(type) && type != DataType::Bool && bit_width(type) <= 16;
  };
  std::set<std::string> names;
  for (const Node& node : graph.nodes) {
    if (is_any_of<op::Quantize, op::DynamicParameter>(node.op) ||
        (is_any_of<op::Dequantize>(node.op) && is_narrow(node.inputs[0])))
      continue;
    const bool is_product = is_any_of<op::Conv, op::MatMul, op::Gemm>(node.op);
    Source& source = sources[node.output];
    for (const ValueId input : node.inputs) {
      source = std::max(source, sources[input]);
      if (is_product && sources[input] == BareCodes && graph.values[input].real)
        names.insert(model.nodes[node.origin].outputs[0]);
    }
    if (is_product || is_any_of<op::Softmax, op::Normalize, op::BatchNormalize>(node.op))
      source = Unquantized;
    if (source == Unquantized && is_narrow(node.output)) source = BareCodes;
  }
  return names;
}

// Which nodes version 2 reads otherwise than version 1 did.
class SecondVersion {
 public:
  SecondVersion(const Model& model, const Graph& graph, const std::vector<Tensor>& inputs)
      : graph_(graph),
        known_(initial_tensors(graph, inputs)),
        stream_sums_(rounded_stream_sums(model, graph)),
        behind_bare_codes_(products_behind_bare_codes(model, graph)),
        ids_(graph.aliases.begin(), graph.aliases.end()) {
    for (ValueId id = 0; id < std::ssize(graph.values); ++id) ids_[graph.values[id].name] = id;
  }

  // Null if there is none.
  const char* change_of(const ModelNode& node) const {
    const std::string& op = node.op_type;
    if (stream_sums_.contains(node.outputs[0])) return "a residual stream is now rounded";
    if (behind_bare_codes_.contains(node.outputs[0]))
      return "codes now count as a Q's before any DQ";
    if (op == "Resize" && has_fractional_length(node)) return "Resize now takes another length";
    if (op.starts_with("Cast") && casts_float_to_nibbles(node))
      return "a Cast to integers of 4 or 2 bits now rounds to even";
    if (op == "Gemm" && has_input(node, 2) && has_attribute(node, "beta", 0.0F))
      return "a Gemm with beta 0 now ignores C";
    if (node.domain.empty()) return nullptr;
    if (op == "QGemm" && has_input(node, 7) && !has_input(node, 8))
      return "a QGemm with no output zero point now gives floats";
    if (has_unusual_scales(node)) return "the product's scales now broadcast as in ONNX Runtime";
    const bool pools_past_the_pads = op.ends_with("AveragePool") &&
                                     has_attribute(node, "ceil_mode", int64_t{1}) &&
                                     has_attribute(node, "count_include_pad", int64_t{1});
    return pools_past_the_pads || may_pad_negatively(node)
               ? "the pool now takes the elements that ONNX Runtime does"
               : nullptr;
  }

 private:
  const Value& value_of(const std::string& name) const { return graph_.values[ids_.at(name)]; }

  bool has_fractional_length(const ModelNode& node) const {
    const size_t index = node.inputs.size() == 2 ? 1 : 2;  // Opset 10 has no roi.
    if (!has_input(node, index)) return false;
    const Tensor& scales = known_[ids_.at(node.inputs[index])];
    if (!scales) return true;
    const Shape& shape = value_of(node.inputs[0]).shape;
    const auto axes = node.attributes.find("axes");
    const bool aligns =
        has_attribute(node, "coordinate_transformation_mode", std::string("align_corners"));
    for (int64_t i = 0; i < scales.size(); ++i) {
      const int64_t axis =
          axes == node.attributes.end() ? i : std::get<std::vector<int64_t>>(axes->second)[i];
      const int64_t size = shape[axis < 0 ? axis + std::ssize(shape) : axis];
      const double length = static_cast<double>(size) * scales.real_at(i);
      const auto in_float32 = static_cast<float>(length);
      if (length != std::floor(length) && (aligns || in_float32 == std::floor(in_float32)))
        return true;
    }
    return false;
  }

  bool casts_float_to_nibbles(const ModelNode& node) const {
    if (node.outputs[0].empty()) return false;
    const DataType to = value_of(node.outputs[0]).type;
    return is_float(value_of(node.inputs[0]).type) && is_integer(to) && to != DataType::Bool &&
           bit_width(to) <= 4;
  }

  bool has_unusual_scales(const ModelNode& node) const {
    const bool has_left_scale = node.op_type == "MatMulIntegerToFloat";
    if (!has_left_scale && node.op_type != "DynamicQuantizeMatMul") return false;
    const auto is_scalar = [](const Shape& shape) { return shape.empty() || shape == Shape{1}; };
    if (has_left_scale && !is_scalar(value_of(node.inputs[2]).shape)) return true;
    const Shape& scale = value_of(node.inputs[has_left_scale ? 3 : 2]).shape;
    const Shape& right = value_of(node.inputs[1]).shape;
    return !is_scalar(scale) && (right.size() != 2 || scale != Shape{right.back()});
  }

  const Graph& graph_;
  Tensors known_;
  StreamSums stream_sums_;
  std::set<std::string> behind_bare_codes_;
  std::map<std::string, ValueId> ids_;
};

}  // namespace

std::vector<std::string> changes_since(int version, const Model& model, const Graph& graph,
                                       const std::vector<Tensor>& inputs) {
  std::vector<std::string> changes(model.outputs.size());
  if (version >= 2) return changes;
  const SecondVersion second(model, graph, inputs);
  std::map<std::string, std::string> reached;
  for (const ModelNode& node : model.nodes) {
    const auto input = std::ranges::find_if(
        node.inputs, [&](const std::string& name) { return reached.contains(name); });
    std::string change;
    if (input != node.inputs.end()) {
      change = reached[*input];
    } else if (const char* own = second.change_of(node)) {
      change = fmt::format("{}, at {}", own, node.outputs[0]);
    } else {
      continue;
    }
    for (const std::string& name : node.outputs) reached[name] = change;
    reached.erase("");
  }
  for (size_t i = 0; i < changes.size(); ++i) changes[i] = reached[model.outputs[i].name];
  return changes;
}

void mend_first_version(Model& model) {
  const int64_t opset = model.opsets.contains("") ? model.opsets.at("") : INT64_MAX;
  std::erase_if(model.nodes, [&](const ModelNode& node) {
    const auto value = node.attributes.find("value");
    const Tensor* tensor =
        value == node.attributes.end() ? nullptr : std::get_if<Tensor>(&value->second);
    return opset < 21 && node.op_type == "Constant" && node.outputs.size() == 1 &&
           tensor != nullptr && bit_width(tensor->type()) == 4 &&
           model.initializers.emplace(node.outputs[0], *tensor).second;
  });
  for (ModelNode& node : model.nodes) {
    const bool converts = node.op_type == "QuantizeLinear" || node.op_type == "DequantizeLinear";
    if (!converts || opset >= 13 || !node.domain.empty() || !node.attributes.contains("axis"))
      continue;
    node.domain = "com.microsoft";
    model.opsets.emplace(node.domain, 1);
  }
}

}  // namespace exactq
