#include "prover/audit/stand_ins.hpp"

#include <algorithm>
#include <set>

#include "prover/audit/judgement.hpp"

namespace exactq::prover {
namespace {

// Whether the parameters that this node takes are sure to be one for each sum of the product.
bool keeps_off_the_summed_axis(const Site& site, const Node& node, const Node& product) {
  if (node.origin == product.origin) return true;
  const auto* dequantize = std::get_if<op::Dequantize>(&node.op);
  const bool is_left = node.output == product.inputs[0];
  if (dequantize == nullptr || dequantize->granularity.block_size != 0 ||
      is_any_of<op::Conv>(product.op) || is_left == (node.output == product.inputs[1]))
    return false;
  const auto* gemm = std::get_if<op::Gemm>(&product.op);
  const bool is_transposed = gemm != nullptr && (is_left ? gemm->transpose_a : gemm->transpose_b);
  return dequantize->granularity.axis !=
         std::ssize(site.value(node.output).shape) - (is_left != is_transposed ? 1 : 2);
}

// Those of the DQs behind a real value.
std::set<ValueId> open_zero_points(const Site& site, const Node& product, ValueId operand) {
  std::set<ValueId> zero_points;
  for (const NodeId id : region_of(site.graph, operand).nodes) {
    const Node& node = site.graph.nodes[id];
    if (!is_any_of<op::Dequantize>(node.op) || site.tensor(node.inputs[2])) continue;
    // Otherwise it might vary along the summed axis unseen.
    known_if(element_count(site.value(node.inputs[2]).shape) == 1 ||
                 keeps_off_the_summed_axis(site, node, product) ||
                 !site.value(node.inputs[1]).constant,
             "its zero points arrive at run time, and may vary along the summed axis");
    zero_points.insert(node.inputs[2]);
  }
  return zero_points;
}

// Each set again, with these zero points at either end of their type.
void add_ends(const std::set<ValueId>& zero_points, bool with_middle, std::vector<Tensors>& sets) {
  if (zero_points.empty()) return;
  std::vector<Tensors> extended;
  for (const Tensors& set : sets) {
    for (int half = 0; half <= 2; half += with_middle ? 1 : 2) {
      Tensors& own = extended.emplace_back(set);
      for (const ValueId id : zero_points) {
        const Range range = range_of(own[id].type());
        own[id] = Tensor(own[id].type(), own[id].shape());
        fill(own[id], range.low + (range.high - range.low) * half / 2);
      }
    }
  }
  sets = std::move(extended);
}

// An integer operator's bias takes the weights' scales in a Mul.
bool takes_a_scale(const Site& site, const Node& node, const Node& product) {
  return is_any_of<op::Dequantize>(node.op) ||
         (is_kind<op::Binary>(node, op::Binary::Mul) && node.origin == product.origin &&
          !site.value(node.inputs[1]).real);
}

}  // namespace

std::vector<Tensors> with_stand_ins(const Site& site, NodeId product) {
  const Node& own = site.graph.nodes[product];
  Tensors tensors = site.tensors;
  tensors.resize(site.graph.values.size());
  bool is_any_open = false;
  for (const NodeId id : site.region.nodes) {
    const Node& node = site.graph.nodes[id];
    if (!takes_a_scale(site, node, own)) continue;
    is_any_open |= !site.tensor(node.inputs[1]);
    if (const Value& scale = site.value(node.inputs[1]); !scale.constant) {
      Tensor& made_up = tensors[node.inputs[1]] = ones_like(scale);
      // A scale that differs shows the axis along which they vary.
      if (made_up.size() > 1 && !keeps_off_the_summed_axis(site, node, own)) made_up.set_real(0, 2);
    }
    if (node.inputs.size() < 3 || site.tensor(node.inputs[2])) continue;
    is_any_open = true;
    const Value& zero_point = site.value(node.inputs[2]);
    tensors[node.inputs[2]] = Tensor::zeros(zero_point.type, zero_point.shape);
  }
  if (!is_any_open || !site.value(own.inputs[0]).real || !site.value(own.inputs[1]).real) return {};

  std::vector<Tensors> sets{std::move(tensors)};
  const std::set<ValueId> left = open_zero_points(site, own, own.inputs[0]);
  const std::set<ValueId> right = open_zero_points(site, own, own.inputs[1]);
  // In a zero point that both operands share, the sum is a parabola.
  add_ends(left, left == right, sets);
  if (left != right) add_ends(right, false, sets);
  return sets;
}

}  // namespace exactq::prover
