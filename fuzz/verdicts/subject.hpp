#pragma once

#include <map>
#include <optional>
#include <vector>

#include "driver/rewrite.hpp"
#include "driver/scope.hpp"
#include "fuzz/choices.hpp"
#include "fuzz/sample.hpp"
#include "graph/graph.hpp"

namespace exactq::fuzz::verdicts {

// The model for inputs of these shapes.
Graph graph_for(const Model& model, const std::vector<Tensor>& inputs);

// Every stored value, by the oracle without its filters.
Tensors run_plainly(const Graph& graph, const std::vector<Tensor>& inputs);

// A model at one choice of its sizes, and its values on many inputs that have a meaning.
struct Executions {
  Sizes sizes;
  Graph graph;
  std::vector<Tensors> runs;

  std::vector<Tensor> inputs_of(const Tensors& run) const;
};

// A generated model, with fixed or symbolic sizes, and the truth about it.
class Subject {
 public:
  // Nothing if the model is too large for the plain oracle, or its inputs have no meaning.
  static std::optional<Subject> generate(Choices& choose);

  const Sample& sample() const { return sample_; }
  const Model& model() const { return sample_.model; }

  // At the sample's sizes. The first run is on the sample's inputs.
  const Executions& own() { return *at(own_sizes_); }
  // At those and at smaller and larger ones.
  std::vector<const Executions*> everywhere();
  // Those that a verdict of this scope speaks of.
  std::vector<const Executions*> within(const Scope& scope);

  // The sample's inputs; or with `leaves_sizes_open` only those that have no symbolic size.
  InputOptions given(bool leaves_sizes_open) const;

  // What `rewrite` makes of the model.
  const Rewritten& rewritten(exporter::Target target);

 private:
  Subject(Sample sample, Choices& choose);

  void make_symbolic(size_t input, size_t axis, int64_t most_elements);
  std::vector<Tensor> inputs_at(const Sizes& sizes, Random& random) const;
  std::optional<Graph> graph_at(const Sizes& sizes) const;
  // Null if the model does not take these sizes, or is too large there.
  const Executions* at(const Sizes& sizes);

  Sample sample_;
  Sizes own_sizes_;
  std::map<Sizes, std::optional<Executions>> executions_;
  std::map<exporter::Target, Rewritten> exports_;
};

}  // namespace exactq::fuzz::verdicts
