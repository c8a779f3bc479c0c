#include "driver/size_choice.hpp"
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

bool declares_costly_size(const Port& port) {
  return port.shape && std::ranges::any_of(*port.shape, [](const Dimension& size) {
           return std::holds_alternative<int64_t>(size) && is_costly(std::get<int64_t>(size));
         });
}

bool is_affordable(const Model& model) {
  for (const ModelNode& node : model.nodes) {
    for (const auto& [name, attribute] : node.attributes) {
      const auto* tensor = std::get_if<Tensor>(&attribute);
      if (tensor != nullptr && states_costly_size(*tensor)) return false;
    }
  }
  return std::ranges::none_of(model.initializers,
                              [](const auto& entry) { return states_costly_size(entry.second); }) &&
         std::ranges::none_of(model.inputs, declares_costly_size);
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
  if (!is_affordable(model)) return;
  is_accepted([&] {
    const std::vector<Tensor> none(model.inputs.size());
    const GivenSizes given = given_sizes(model, none, {});
    resolve(model, with_chosen_sizes(model, none, given, SizeChoice::Usual, fold_if_small),
            fold_if_small);
  });
}

}  // namespace exactq::fuzz
