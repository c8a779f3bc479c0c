#include "driver/exporting/trial.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "driver/describe.hpp"
#include "driver/inputs.hpp"
#include "graph/error.hpp"
#include "graph/ports.hpp"
#include "oracle/oracle.hpp"
#include "prover/ties.hpp"

namespace exactq {
namespace {

constexpr int kTiesPerRounding = 4;

// Both sides, at one choice of sizes. They meet at the tensors that the model names.
class Comparison {
 public:
  Comparison(const ExportTrial::Sized& sized, const exporter::Fragment& fragment, int64_t bound_ulp)
      : sized_(sized),
        graph_(sized.graph),
        fragment_(fragment),
        tolerance_{bound_ulp},
        output_(sized.values.at(fragment.output)),
        sampler_(graph_, output_) {
    for (const auto& [local, name] : fragment.imports) note_input(sized.values.at(name));
    if (!graph_.values[output_].constant) note_region(output_);
  }

  Tensors sample(Spread spread) {
    Tensors tensors(graph_.values.size());
    tensors[output_] = graph_.values[output_].constant;
    for (const ValueId id : inputs_) {
      const Tensor& constant = graph_.values[id].constant;
      tensors[id] = constant ? constant : sampler_.sample(id, spread);
    }
    return tensors;
  }

  // Samples keep wide integers moderate, and seldom have a whole window at one end.
  Tensors extreme(int64_t Range::* end) {
    Tensors tensors = sample(Spread::Edges);
    for (const ValueId id : inputs_) {
      const Value& value = graph_.values[id];
      if (value.constant || !sampler_.is_data(id) || !is_integer(value.type)) continue;
      const std::vector<int64_t> ends(element_count(value.shape), range_of(value.type).*end);
      tensors[id] = Tensor::of_integers(value.type, value.shape, ends);
    }
    return tensors;
  }

  Tensors ties(const Graph& planned, const Region& region, const plan::Plan& plan) {
    Tensors tensors = sample(Spread::Typical);
    const auto can_change = [&](ValueId id) {
      return planned.values[id].constant || (tensors[id] && !graph_.values[id].constant);
    };
    if (!tensors[output_] && std::ranges::all_of(region.inputs, can_change))
      prover::steer_to_ties(planned, plan, kTiesPerRounding, sampler_.random(), tensors);
    return tensors;
  }

  std::optional<std::string> excess(Tensors tensors) {
    try {
      for (const Region& region : regions_)
        tensors[region.output] = oracle::evaluate(graph_, region, tensors);
    } catch (const NoMeaning&) {
      return std::nullopt;
    }
    has_run = true;
    try {
      return describe_difference(tensors[output_], run_fragment(tensors), tolerance_);
    } catch (const BadInput& error) {
      return error.what();
    }
  }

  bool has_run = false;

 private:
  void note_input(ValueId id) {
    if (std::ranges::count(inputs_, id) == 0) inputs_.push_back(id);
  }

  void note_region(ValueId id) {
    Region region = region_of(graph_, id);
    for (const ValueId input : region.inputs) {
      const Value& value = graph_.values[input];
      if (value.constant || !value.name.empty() || std::ranges::count(inputs_, input) != 0) {
        note_input(input);
      } else {
        note_region(input);
      }
    }
    regions_.push_back(std::move(region));
  }

  Tensor run_fragment(const Tensors& tensors) {
    std::vector<Tensor> inputs;
    for (const auto& [local, name] : fragment_.imports)
      inputs.push_back(tensors[sized_.values.at(name)]);
    if (!written_) {
      Model model = fragment_.body;
      for (const auto& [local, name] : fragment_.imports) {
        const Value& value = graph_.values[sized_.values.at(name)];
        model.inputs.push_back(fixed_port(local, value.type, value.shape));
      }
      model.outputs = {{fragment_.result, graph_.values[output_].type}};
      written_.emplace(model, inputs);
    }
    return written_->run_oracle(inputs)[0];
  }

  const ExportTrial::Sized& sized_;
  const Graph& graph_;
  const exporter::Fragment& fragment_;
  const Tolerance tolerance_;
  const ValueId output_;
  Sampler sampler_;
  std::vector<ValueId> inputs_;
  std::vector<Region> regions_;
  std::optional<Program> written_;
};

}  // namespace

ExportTrial::ExportTrial(const exporter::Source& source, Graph graph) : source_(source) {
  std::set<Sizes> tried;
  const auto add = [&](Graph each) {
    if (!tried.insert(sizes_in(source.model, each)).second) return;
    auto values = exporter::values_by_name(each);
    choices_.push_back({std::move(each), std::move(values)});
  };
  add(std::move(graph));
  if (std::ranges::none_of(source.model.inputs, has_symbolic_size)) return;
  for (const SizeChoice choice : {SizeChoice::Other, SizeChoice::Least}) {
    try {
      add(resolve(source.model, read_inputs(source.model, {}, choice), oracle::evaluate).graph);
    } catch (const Error&) {
      continue;  // The model takes no such sizes.
    }
  }
}

std::optional<std::string> ExportTrial::excess(const Region& region, const plan::Plan& plan,
                                               const exporter::Fragment& fragment,
                                               int64_t bound_ulp) const {
  const bool varies = std::ranges::any_of(
      region.nodes, [&](NodeId id) { return source_.follows_sizes(source_.graph().nodes[id]); });
  const size_t count = varies ? choices_.size() : 1;
  bool has_run = false;
  for (size_t i = 0; i < count; ++i) {
    const Shape& shape = choices_[i].graph.values[choices_[i].values.at(fragment.output)].shape;
    // A QLinearConv refuses no rows, where the MatMul that it stands for gives nothing.
    if (i > 0 && element_count(shape) == 0) continue;
    Comparison both(choices_[i], fragment, bound_ulp);
    std::optional<std::string> found = both.excess(i == 0 ? both.ties(source_.graph(), region, plan)
                                                          : both.sample(Spread::Typical));
    if (!found && !both.has_run) found = both.excess(both.sample(Spread::Positive));
    if (!found && i == 0) {
      found = both.excess(both.sample(Spread::Edges));
      if (!found) found = both.excess(both.extreme(&Range::low));
      if (!found) found = both.excess(both.extreme(&Range::high));
    }
    const auto is_empty = [](const Value& value) { return element_count(value.shape) == 0; };
    if (found && i > 0 && std::ranges::any_of(choices_[i].graph.values, is_empty))
      throw exporter::Inexpressible{"it would differ at sizes that leave it no elements to read"};
    if (found) return fmt::format("where its output has shape {}: {}", to_string(shape), *found);
    has_run |= both.has_run;
  }
  if (!has_run) throw exporter::Inexpressible{"no input was found on which it has a meaning"};
  return std::nullopt;
}

}  // namespace exactq
