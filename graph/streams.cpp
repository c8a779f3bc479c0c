#include "graph/streams.hpp"

#include <algorithm>
#include <span>
#include <string_view>
#include <unordered_map>

#include "graph/builder.hpp"

namespace exactq {
namespace {

enum class Role : uint8_t { Other, Sum, Product, Quantizer };

bool casts_to_codes(const ModelNode& node) {
  const auto to = node.attributes.find("to");
  const auto* number = to == node.attributes.end() ? nullptr : std::get_if<int64_t>(&to->second);
  const std::optional<DataType> type =
      number == nullptr ? std::nullopt : data_type_from_onnx(*number);
  return type && bit_width(*type) <= (is_float(*type) ? 8 : 16);
}

Role role_of(const ModelNode& node) {
  const std::string& op = node.op_type;
  const auto has = [&](std::string_view word) { return op.find(word) != std::string::npos; };
  if (op == "Add" || op == "Sub" || op == "Sum" || op == "Mean") return Role::Sum;
  if (has("Conv") || has("MatMul") || has("Gemm")) return Role::Product;
  const bool quantizes = has("QuantizeLinear") || has("QLinear") || casts_to_codes(node);
  return quantizes ? Role::Quantizer : Role::Other;
}

// Those of which the node takes more than the shape or the type.
std::span<const std::string> inputs_with_values(const ModelNode& node) {
  if (node.op_type == "Shape" || node.op_type == "Size") return {};
  const std::span inputs(node.inputs);
  return node.op_type == "CastLike" && !inputs.empty() ? inputs.first(1) : inputs;
}

// A tensor that depends on the values of the model's inputs. Others take part in no skip.
struct Wire {
  int node = -1;
  Role role = Role::Other;
  std::vector<int> sources;
  bool follows_a_product = false;
  bool ends_a_skip = false;
  bool starts_a_skip = false;

  bool lets_a_skip_pass() const { return role == Role::Other || role == Role::Sum; }
};

// In topological order.
std::vector<Wire> wires_of(const Model& model) {
  std::vector<Wire> wires;
  std::unordered_map<std::string_view, int> numbers;
  const auto add = [&](const std::string& name, const Wire& wire) {
    if (name.empty()) return;
    numbers[name] = static_cast<int>(wires.size());
    wires.push_back(wire);
  };
  for (const Port& port : model.inputs) add(port.name, {});
  for (int index = 0; index < std::ssize(model.nodes); ++index) {
    const ModelNode& node = model.nodes[index];
    Wire wire{index, role_of(node)};
    wire.follows_a_product = wire.role == Role::Product;
    for (const std::string& name : inputs_with_values(node)) {
      const auto source = numbers.find(name);
      if (source == numbers.end()) continue;
      wire.sources.push_back(source->second);
      wire.follows_a_product |= wires[source->second].follows_a_product;
    }
    if (wire.sources.empty()) continue;
    for (const std::string& name : node.outputs) add(name, wire);
  }
  return wires;
}

// Walks back from the terms of a sum, latest tensor first, to where their paths fork.
class SkipFinder {
 public:
  explicit SkipFinder(std::vector<Wire>& wires) : wires_(wires), paths_(wires.size()) {}

  // Marks the skips that end in this term of the sum.
  void find(int sum, size_t term) {
    const std::vector<int>& terms = wires_[sum].sources;
    earliest_ = sum;
    bool has_product = false;
    for (size_t other = 0; other < terms.size(); ++other) {
      reach(terms[other], other == term ? kAround : kBranch);
      has_product |= other != term && wires_[terms[other]].follows_a_product;
    }
    for (int at = sum - 1; has_product && open_skips_ > 0; --at) step_back(at, sum);
    std::fill(paths_.begin() + earliest_, paths_.begin() + sum, 0);
    open_skips_ = 0;
  }

 private:
  // How a tensor reaches the sum.
  static constexpr uint8_t kAround = 1;   // In the one term, by no product and no Q.
  static constexpr uint8_t kBranch = 2;   // In another term.
  static constexpr uint8_t kThrough = 4;  // In another term, by a product.

  void reach(int wire, int paths) {
    open_skips_ += paths & ~paths_[wire] & kAround;
    paths_[wire] |= paths;
    earliest_ = std::min(earliest_, wire);
  }

  void step_back(int at, int sum) {
    Wire& wire = wires_[at];
    int paths = paths_[at];
    if (paths == 0) return;
    open_skips_ -= paths & kAround;
    const bool is_fork = (paths & kAround) != 0 && (paths & kThrough) != 0;
    if (is_fork) wire.starts_a_skip = wires_[sum].ends_a_skip = true;
    if (is_fork || !wire.lets_a_skip_pass()) paths &= ~kAround;
    if (wire.role == Role::Product && (paths & kBranch) != 0) paths |= kThrough;
    for (const int source : wire.sources) reach(source, paths);
  }

  std::vector<Wire>& wires_;
  std::vector<uint8_t> paths_;
  int open_skips_ = 0;  // The tensors with kAround that the walk has yet to come to.
  int earliest_ = 0;
};

}  // namespace

std::vector<bool> stream_sums(const Model& model) {
  std::vector<Wire> wires = wires_of(model);
  SkipFinder finder(wires);
  std::vector<bool> sums(model.nodes.size());
  for (int at = static_cast<int>(wires.size()) - 1; at >= 0; --at) {
    const Wire& wire = wires[at];
    if (wire.role == Role::Sum && wire.sources.size() > 1) {
      for (size_t term = 0; term < wire.sources.size(); ++term) finder.find(at, term);
      sums[wire.node] = wire.ends_a_skip && wire.starts_a_skip;
    }
    // What leads to a fork by no product and no Q takes both of its paths too.
    if (!wire.starts_a_skip || !wire.lets_a_skip_pass()) continue;
    for (const int source : wire.sources) wires[source].starts_a_skip = true;
  }
  return sums;
}

StreamSums rounded_stream_sums(const Model& model, const Graph& graph) {
  const std::vector<bool> sums = stream_sums(model);
  StreamSums names;
  for (const Node& node : graph.nodes) {
    if (is_any_of<op::Round>(node.op) && node.origin != kNone && sums[node.origin])
      names[model.nodes[node.origin].outputs[0]] = graph.values[node.output].type;
  }
  return names;
}

void keep_stream_roundings(Model& model, const StreamSums& sums) {
  if (sums.empty()) return;
  const std::vector<bool> is_rounded = stream_sums(model);
  ModelBuilder builder(std::move(model));
  std::vector<ModelNode>& nodes = builder.model().nodes;
  for (auto index = std::ssize(nodes) - 1; index >= 0; --index) {
    const std::string name = nodes[index].outputs[0];
    const auto reads_it = [&](const ModelNode& node) {
      return std::ranges::count(node.inputs, name) != 0;
    };
    if (is_rounded[index] || !sums.contains(name) || std::ranges::none_of(nodes, reads_it))
      continue;
    const DataType type = sums.at(name);
    const DataType wider = type == DataType::Float32 ? DataType::Float64 : DataType::Float32;
    const std::string sum = nodes[index].outputs[0] = builder.fresh_name(name + ".sum");
    const std::string wide = builder.fresh_name(name + ".wide");
    nodes.insert(nodes.begin() + index + 1,
                 {{"Cast", {sum}, {wide}, {{"to", static_cast<int64_t>(wider)}}},
                  {"Cast", {wide}, {name}, {{"to", static_cast<int64_t>(type)}}}});
  }
  model = std::move(builder.model());
}

}  // namespace exactq
