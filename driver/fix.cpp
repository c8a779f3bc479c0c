#include "driver/fix.hpp"

#include <fmt/core.h>

#include <map>
#include <set>

#include "driver/auditing/region.hpp"
#include "driver/describe.hpp"
#include "driver/given_inputs.hpp"
#include "driver/program.hpp"
#include "graph/builder.hpp"
#include "graph/default_arithmetic.hpp"
#include "graph/files.hpp"
#include "graph/prune.hpp"
#include "prover/audit/refit.hpp"

namespace exactq {
namespace {

using prover::known_if;

constexpr int64_t kFirstOpsetWithAxis = 13;

// The constants of a new DQ, with parameters for each position of `axis`.
struct Dequantized {
  Tensor codes;
  std::vector<double> scales;
  std::vector<int64_t> zero_points;
  int axis;

  bool is_per_tensor() const {
    return std::ranges::count(scales, scales[0]) == std::ssize(scales) &&
           std::ranges::count(zero_points, zero_points[0]) == std::ssize(zero_points);
  }
};

// One input of one of the model's nodes.
using Inlet = std::pair<int, size_t>;

class Fixer {
 public:
  Fixer(const Model& model, const AuditOptions& options)
      : model_(model), options_(options), subject_(model, options.inputs) {
    options_.arithmetic.reset();
    options_.witness_directory.clear();
  }

  Fixed run() && {
    const std::vector<Region> regions = regions_of(subject_.graph);
    for (const Region& region : regions) {
      for (const NodeId node : region.nodes) users_[node].push_back(&region);
    }
    for (const Region& region : regions) {
      if (!is_quantized(subject_.graph, region)) continue;
      const prover::Site site{subject_.graph, region, subject_.tensors};
      for (const AuditedLayer& layer : audit_region(model_, site, options_)) {
        if (!layer.found.empty()) fix_layer(site, layer);
      }
    }
    Model fixed = edited();
    note_what_remains(fixed);
    return {std::move(fixed), std::move(report_)};
  }

 private:
  void fix_layer(const prover::Site& site, const AuditedLayer& layer) {
    if (!handled_.insert(layer.product).second) return;
    const std::string& node = layer.row.product->node;
    try {
      // Where several regions go on from the product, no one of their clamps may be relied on.
      const std::vector<const Region*>& users = users_[layer.product];
      prover::ProductSurvey survey(site, layer.product);
      if (users.size() > 1) survey.product.tail.reset();
      const prover::Refit refit =
          prover::refit(site, survey, std::max<int64_t>(options_.max_ulp, 1));
      edit(survey.product, refit);
      for (const Region* region : users) {
        const prover::Site user{site.graph, *region, site.tensors};
        report_.changes.push_back(
            {node, name_of(site.graph, region->output), action_of(survey.product, refit),
             users.size() == 1 ? refit.moves_ulp
                               : prover::ulp_of_move(user, survey.product, refit.moves_sum),
             refit.moves_sum});
      }
    } catch (const prover::NotKnown& gap) {
      report_.not_fixed.push_back({node, gap.reason});
    }
  }

  static std::string action_of(const prover::Product& product, const prover::Refit& refit) {
    const std::string bias =
        product.bias ? "gave it an int32 bias of its own on x_scale * w_scale" : "";
    if (refit.widened_channels == 0) return bias;
    return fmt::format("widened the weight scale of {} of {} channels{}{}", refit.widened_channels,
                       refit.channels.size(), bias.empty() ? "" : ", and ", bias);
  }

  void edit(const prover::Product& product, const prover::Refit& refit) {
    const Graph& graph = subject_.graph;
    const ModelNode& node = model_.nodes[product.node->origin];
    const bool is_float_operator =
        node.domain.empty() && (node.op_type == "Conv" || node.op_type == "ConvTranspose" ||
                                node.op_type == "Gemm" || node.op_type == "MatMul");
    known_if(is_float_operator, "it is an integer operator already");
    known_if(graph.values[product.sum].type == DataType::Float32, "it does not compute in float32");
    known_if(product.contraction.channels() == graph.values[product.sum].shape[product.sum_axis],
             "it has a batch of weights");
    for (const ValueId id : region_of(graph, product.sum).inputs) {
      known_if(graph.values[id].constant || id == product.data.codes || id == product.weights.codes,
               "its parameters arrive at run time");
    }

    std::map<Inlet, Dequantized> edits;
    if (product.bias) edits.emplace(bias_inlet(product), new_bias(product, refit));
    if (refit.weights)
      edits.emplace(Inlet(product.node->origin, product.weights_are_left ? 0 : 1),
                    new_weights(product, refit));
    for (const auto& [inlet, constant] : edits) {
      known_if(constant.is_per_tensor() || model_.opsets.at("") >= kFirstOpsetWithAxis,
               "a scale for each channel needs opset 13");
    }
    edits_.merge(edits);
  }

  Inlet bias_inlet(const prover::Product& product) const {
    if (product.node->inputs.size() > 2) return {product.node->origin, 2};
    const Node& add = subject_.graph.producer(product.sum);
    known_if(model_.nodes[add.origin].inputs.size() == 2,
             "its bias is added together with other tensors");
    return {add.origin, add.inputs[0] == product.bias->value ? 0 : 1};
  }

  Dequantized new_bias(const prover::Product& product, const prover::Refit& refit) const {
    const bool is_added = product.node->inputs.size() == 2;
    const Shape& sum = subject_.graph.values[product.sum].shape;
    // An Add broadcasts it, and it must not lower the rank of the sum.
    const size_t old_rank = subject_.graph.values[product.bias->value].shape.size();
    Shape shape(is_added ? std::max(sum.size() - product.sum_axis, old_rank)
                : product.contraction.is_convolution() ? 1
                                                       : 2 - product.sum_axis,
                1);
    const int axis = is_added ? product.sum_axis - static_cast<int>(sum.size() - shape.size()) : 0;
    shape[axis] = std::ssize(refit.channels);
    Dequantized bias{
        Tensor(DataType::Int32, shape), {}, std::vector<int64_t>(refit.channels.size()), axis};
    for (const prover::Refit::Channel& channel : refit.channels) {
      bias.codes.set_integer(std::ssize(bias.scales), channel.bias);
      bias.scales.push_back(channel.bias_scale);
    }
    return bias;
  }

  Dequantized new_weights(const prover::Product& product, const prover::Refit& refit) const {
    const ValueId taken = product.node->inputs[product.weights_are_left ? 0 : 1];
    const bool is_vector = subject_.graph.producer(taken).origin == product.node->origin;
    known_if(product.contraction.weight_axis() != kNone && !is_vector,
             "its weights have no axis for the channels");
    Dequantized weights{refit.weights, {}, {}, product.contraction.weight_axis()};
    for (size_t i = 0; i < refit.channels.size(); ++i) {
      weights.scales.push_back(refit.channels[i].weight_scale);
      weights.zero_points.push_back(product.channels[i].weight_zero_point);
    }
    return weights;
  }

  std::string write(ModelBuilder& builder, const std::string& stem, Dequantized constant) const {
    ModelBuilder::Attributes attributes;
    Shape shape{std::ssize(constant.scales)};
    if (constant.is_per_tensor()) {
      shape.clear();
      constant.scales.resize(1);
      constant.zero_points.resize(1);
    } else {
      attributes["axis"] = constant.axis;
    }
    // Before opset 21, only ONNX Runtime's own DQ takes 4-bit and 16-bit codes.
    const DataType type = constant.codes.type();
    const bool is_standard =
        bit_width(type) == 8 || type == DataType::Int32 || model_.opsets.at("") >= 21;
    return builder.node(
        is_standard ? "DequantizeLinear" : "com.microsoft.DequantizeLinear",
        {builder.constant(constant.codes, stem + "_fixed"),
         builder.constant(Tensor::of_reals(DataType::Float32, shape, constant.scales),
                          stem + "_fixed_scale"),
         builder.constant(Tensor::of_integers(type, shape, constant.zero_points),
                          stem + "_fixed_zero_point")},
        std::move(attributes));
  }

  Model edited() const {
    if (edits_.empty()) return model_;
    ModelBuilder builder(model_);
    builder.model().nodes.clear();
    auto next = edits_.begin();
    for (int index = 0; index < std::ssize(model_.nodes); ++index) {
      ModelNode node = model_.nodes[index];
      for (; next != edits_.end() && next->first.first == index; ++next) {
        std::string& input = node.inputs[next->first.second];
        input = write(builder, input, next->second);
        if (node.op_type != "Gemm" || next->first.second != 2) continue;
        // The bias is now in steps of the accumulator, which alpha scales.
        node.attributes.erase("beta");
        if (node.attributes.contains("alpha"))
          node.attributes["beta"] = node.attributes.at("alpha");
      }
      builder.model().nodes.push_back(std::move(node));
    }
    drop_unused(builder.model());
    return std::move(builder.model());
  }

  void note_what_remains(const Model& fixed) {
    for (const AuditFinding& finding : audit(fixed, options_).findings) {
      if (std::ranges::count(report_.not_fixed, finding.node, &AuditFix::Refusal::node) == 0)
        report_.not_fixed.push_back({finding.node, finding.problem});
    }
  }

  const Model& model_;
  AuditOptions options_;
  const AuditSubject subject_;
  std::map<NodeId, std::vector<const Region*>> users_;
  std::set<NodeId> handled_;
  std::map<Inlet, Dequantized> edits_;
  AuditFix report_;
};

}  // namespace

Fixed fix(const Model& model, const AuditOptions& options) {
  const DefaultArithmetic arithmetic;
  return Fixer(model, options).run();
}

Audit audit_and_fix(const std::filesystem::path& input, const std::filesystem::path& output,
                    const AuditOptions& options) {
  refuse_overwriting(input, output);
  refuse_overwriting(input, output.string() + ".data");
  return audit_and_fix(load_model(input), output, options);
}

Audit audit_and_fix(Model model, const std::filesystem::path& output, const AuditOptions& options) {
  AuditOptions fed = options;
  feed_initializers(model, fed.inputs);
  Audit result = audit(model, fed);
  Fixed fixed = fix(model, fed);
  save_model(fixed.model, output);
  result.fix = std::move(fixed.report);
  result.fix->path = output.string();
  fed.witness_directory.clear();
  result.fix->verdict = audit(fixed.model, fed).verdict;
  for (const AuditFinding& finding : result.findings) {
    if (finding.kind == AuditFinding::Arithmetic || finding.kind == AuditFinding::PairSaturation)
      result.fix->not_fixed.push_back(
          {finding.node, "the error of " + result.arithmetic +
                             " lies in the target; audit the new model to see what is left of it"});
  }
  return result;
}

}  // namespace exactq
