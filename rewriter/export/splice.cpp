#include "rewriter/export/splice.hpp"

#include <algorithm>
#include <utility>

#include "graph/prune.hpp"

namespace exactq::exporter {
namespace {

// The fragment's tensors are named after its output.
void append(Fragment fragment, ModelBuilder& builder) {
  std::map<std::string, std::string> names = std::move(fragment.imports);
  names[""] = "";
  names[fragment.result] = fragment.output;
  const auto rename = [&](std::string& name) {
    if (!names.contains(name)) names[name] = builder.fresh_name(fragment.output + '/' + name);
    name = names[name];
  };
  for (auto& [local, value] : fragment.body.initializers) {
    std::string name = local;
    rename(name);
    builder.model().initializers[name] = std::move(value);
  }
  for (ModelNode& node : fragment.body.nodes) {
    std::ranges::for_each(node.inputs, rename);
    std::ranges::for_each(node.outputs, rename);
    builder.model().nodes.push_back(std::move(node));
  }
}

// The nearest stored tensor that has the shape of `value` at all sizes; else `value` itself.
ValueId stored_with_shape_of(const Source& source, ValueId value) {
  const Graph& graph = source.graph();
  for (ValueId id = value;; id = graph.producer(id).inputs[0]) {
    if (source.sizes.hides_a_node(id)) return value;
    if (!graph.values[id].real) return graph.values[id].name.empty() ? value : id;
    const Operator& op = graph.producer(id).op;
    if (!std::holds_alternative<op::Dequantize>(op) && !std::holds_alternative<op::Unary>(op) &&
        !std::holds_alternative<op::Clip>(op)) {
      return value;
    }
  }
}

// Asking a real tensor for its shape would keep its float nodes running.
void release_floats(const Source& source, ModelNode& node) {
  if (node.op_type != "Shape" && node.op_type != "Size") return;
  const Graph& graph = source.graph();
  const ValueId input = source.value_named(node.inputs[0]);
  if (!graph.values[input].real) return;
  if (const Tensor& sizes = graph.values[source.value_named(node.outputs[0])].constant) {
    node = {"Constant", {}, node.outputs, {{"value", sizes}}, node.name};
  } else if (const ValueId stored = stored_with_shape_of(source, input); stored != input) {
    node.inputs[0] = graph.values[stored].name;
  }
}

}  // namespace

Model splice(const Source& source, std::vector<Fragment> fragments) {
  ModelBuilder builder(source.model);
  std::vector<ModelNode> originals = std::exchange(builder.model().nodes, {});
  auto next = fragments.begin();
  for (int position = 0; position < std::ssize(originals); ++position) {
    ModelNode& node = originals[position];
    release_floats(source, node);
    for (; next != fragments.end() && next->position == position; ++next) {
      // The node may stay for the sake of another output.
      std::ranges::replace(node.outputs, next->output, builder.fresh_name(next->output));
      append(std::move(*next), builder);
    }
    builder.model().nodes.push_back(std::move(node));
  }
  drop_unused(builder.model());
  return std::move(builder.model());
}

}  // namespace exactq::exporter
