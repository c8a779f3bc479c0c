#include <map>

#include "driver/program.hpp"
#include "fuzz/edits.hpp"
#include "fuzz/reductions/reductions.hpp"
#include "oracle/oracle.hpp"

namespace exactq::fuzz {
namespace {

struct Known {
  Tensor value;  // Rounded, if the tensor is real.
  bool is_constant;
};

// The values of the model's tensors, as far as the oracle gets.
std::map<std::string, Known> values_in(const Sample& sample) {
  Model model = sample.model;
  std::map<std::string, Known> values;
  try {
    const Program typed(model, sample.inputs);
    const auto expose = [&](const std::string& name, ValueId id) {
      if (!name.empty()) model.outputs.push_back({name, typed.graph().values[id].type});
    };
    for (ValueId id = 0; id < std::ssize(typed.graph().values); ++id)
      expose(typed.graph().values[id].name, id);
    for (const auto& [name, id] : typed.graph().aliases) expose(name, id);

    const Program program(model, sample.inputs);
    const Graph& graph = program.graph();
    Tensors tensors = initial_tensors(graph, sample.inputs);
    for (size_t i = 0; i < model.outputs.size(); ++i) {
      const ValueId id = graph.outputs[i];
      for (const Region& region : regions_for(graph, {id})) {
        if (i >= sample.model.outputs.size() && !tensors[region.output])
          tensors[region.output] = oracle::evaluate(graph, region, tensors);
      }
      if (tensors[id])
        values[model.outputs[i].name] = {tensors[id], bool{graph.values[id].constant}};
    }
  } catch (const std::exception&) {
    return values;
  }
  return values;
}

class NodeReducer {
 public:
  NodeReducer(Sample start, const Attempt& attempt)
      : start_(std::move(start)), attempt_(attempt), values_(values_in(start_)) {}

  bool step() const {
    for (size_t i = 0; i < start_.model.outputs.size(); ++i) {
      if (start_.model.outputs.size() > 1 && with([&](Sample& sample) {
            sample.model.outputs.erase(sample.model.outputs.begin() + i);
          }))
        return true;
    }
    for (const auto move : {&NodeReducer::end_at, &NodeReducer::replace_by_value,
                            &NodeReducer::bypass, &NodeReducer::strip}) {
      for (size_t i = 0; i < start_.model.nodes.size(); ++i) {
        if ((this->*move)(i)) return true;
      }
    }
    return std::ranges::any_of(start_.model.inputs,
                               [&](const Port& input) { return make_input_constant(input.name); });
  }

 private:
  template <class Edit>
  bool with(Edit edit) const {
    Sample sample = start_;
    edit(sample);
    return attempt_(std::move(sample));
  }

  bool end_at(size_t i) const {
    return std::ranges::any_of(start_.model.nodes[i].outputs, [&](const std::string& name) {
      const auto known = values_.find(name);
      return known != values_.end() && with([&](Sample& sample) {
               sample.model.outputs = {{name, known->second.value.type()}};
             });
    });
  }

  // From the last node back, which cuts most at once.
  bool replace_by_value(size_t i) const {
    return std::ranges::any_of(
        start_.model.nodes.rbegin()[i].outputs, [&](const std::string& name) {
          const auto known = values_.find(name);
          return known != values_.end() && with([&](Sample& sample) {
                   known->second.is_constant ? fix(sample, name, known->second.value)
                                             : feed(sample, name, known->second.value);
                 });
        });
  }

  bool make_input_constant(const std::string& input) const {
    return with([&](Sample& sample) { fix(sample, input, leaf(start_, input)); });
  }

  bool bypass(size_t i) const {
    const ModelNode& node = start_.model.nodes[i];
    return std::ranges::any_of(node.inputs, [&](const std::string& input) {
      return !input.empty() &&
             with([&](Sample& sample) { redirect(sample.model, node.outputs[0], input); });
    });
  }

  // Leaves out an attribute, or an input that may be optional.
  bool strip(size_t i) const {
    const ModelNode& node = start_.model.nodes[i];
    for (const auto& attribute : node.attributes) {
      if (with([&](Sample& sample) { sample.model.nodes[i].attributes.erase(attribute.first); }))
        return true;
    }
    for (auto input = std::ssize(node.inputs) - 1; input >= 0 && node.inputs.size() > 1; --input) {
      if (with([&](Sample& sample) {
            sample.model.nodes[i].inputs.erase(sample.model.nodes[i].inputs.begin() + input);
          }))
        return true;
    }
    return false;
  }

  const Sample start_;
  const Attempt& attempt_;
  const std::map<std::string, Known> values_;
};

}  // namespace

void reduce_nodes(const Sample& best, const Attempt& attempt) {
  while (NodeReducer(best, attempt).step()) {
  }
}

}  // namespace exactq::fuzz
