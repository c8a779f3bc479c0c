#include "driver/inputs.hpp"
#include "fuzz/targets/target.hpp"
#include "graph/error.hpp"
#include "graph/files.hpp"
#include "graph/limits.hpp"
#include "oracle/oracle.hpp"

// A mutated model file is refused with an Error, or else it survives being written and resolved.
namespace exactq::fuzz {
namespace {

constexpr int64_t kAffordable = 1 << 12;

// A legal size that would take gigabytes or minutes. Those past the limits are refused at once.
bool is_costly(int64_t size) {
  return (size > kAffordable && size <= limits::kElements) ||
         (size < -kAffordable && size >= -limits::kElements);
}

bool states_costly_size(const Tensor& tensor) {
  return is_integer(tensor.type()) && bit_width(tensor.type()) >= 32 &&
         std::ranges::any_of(tensor.integers(), is_costly);
}

bool is_affordable(const Model& model, const std::vector<InputFacts>& inputs) {
  for (const ModelNode& node : model.nodes) {
    for (const auto& [name, attribute] : node.attributes) {
      const auto* tensor = std::get_if<Tensor>(&attribute);
      if (tensor != nullptr && states_costly_size(*tensor)) return false;
    }
  }
  return std::ranges::none_of(model.initializers,
                              [](const auto& entry) { return states_costly_size(entry.second); }) &&
         std::ranges::none_of(inputs, [](const InputFacts& input) {
           return std::ranges::any_of(input.shape, is_costly);
         });
}

Tensor fold_if_small(const Graph& graph, const Region& region, const Tensors& tensors) {
  for (const NodeId node : region.nodes) {
    if (element_count(graph.values[graph.nodes[node].output].shape) > kAffordable)
      throw Undecided("too large to fold here");
  }
  return oracle::evaluate(graph, region, tensors);
}

template <class Work>
bool is_accepted(Work work) {
  try {
    work();
    return true;
  } catch (const Error&) {
    return false;
  }
}

}  // namespace

void test_one_input(std::span<const uint8_t> bytes) {
  Model model;
  if (!is_accepted([&] {
        model = parse_model({reinterpret_cast<const char*>(bytes.data()), bytes.size()});
      }))
    return;
  const std::string written = serialize_model(model);
  if (serialize_model(parse_model(written)) != written)
    fail("the model changes when it is written and read");
  is_accepted([&] {
    const std::vector<InputFacts> inputs = read_inputs(model, {});
    if (is_affordable(model, inputs)) resolve(model, inputs, fold_if_small);
  });
}

}  // namespace exactq::fuzz
