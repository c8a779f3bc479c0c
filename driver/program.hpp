#pragma once

#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "engine/engine.hpp"
#include "graph/resolve.hpp"
#include "prover/prover.hpp"
#include "rewriter/rewriter.hpp"

namespace exactq {

std::vector<InputFacts> facts_of(const std::vector<Tensor>& inputs);

// A plan, or the reason why a region has none.
struct Lowered {
  std::shared_ptr<const plan::Plan> plan;
  std::string refusal;
};

Lowered lower_region(const Graph& graph, const Region& region, const Tensors& tensors,
                     rewriter::Goal goal = rewriter::Goal::Speed);

// Proves any plan for a region. A witness is confirmed on the scalar kernels.
prover::Proof prove_region(const Graph& graph, const Region& region, const Tensors& tensors,
                           const std::shared_ptr<const plan::Plan>& plan, int64_t max_ulp = 0);

// Whether the region is one of quantized arithmetic. Any other only computes on plain tensors.
bool is_quantized(const Graph& graph, const Region& region);

// A model for inputs of one set of shapes: its graph, its regions and their plans. As the engine's
// host it supplies the oracle's exact values.
class Program : public engine::Host {
 public:
  Program(const Model& model, const std::vector<InputFacts>& inputs);
  Program(const Model& model, const std::vector<Tensor>& inputs);
  // A region of a graph, with a plan that is given.
  Program(Graph graph, Region region, std::shared_ptr<const plan::Plan> plan);

  const Graph& graph() const { return graph_; }
  const std::vector<Region>& regions() const { return regions_; }

  // Whether this input's value decided a shape, so that the graph holds for that value alone.
  bool pins(int input) const;

  // Whether the graph holds for these inputs too.
  bool accepts(const std::vector<Tensor>& inputs) const;

  // For the parameters in `tensors`; the result stays valid until they change.
  const Lowered& lowered(size_t region, const Tensors& tensors);

  // The outcome for the latest parameters; null if there has been none.
  const Lowered* latest(size_t region) const {
    return plans_[region].lowered ? &*plans_[region].lowered : nullptr;
  }

  // The program must outlive the engine.
  std::unique_ptr<engine::Engine> make_engine(Isa isa);

  // The outputs; and every stored value, by ValueId.
  std::vector<Tensor> run_oracle(const std::vector<Tensor>& inputs) const;
  Tensors run_oracle_keeping_all(const std::vector<Tensor>& inputs) const;
  // Lets go of the values that are not `kept`, as soon as it can.
  Tensors run_oracle_keeping(const std::vector<ValueId>& kept,
                             const std::vector<Tensor>& inputs) const;

  std::shared_ptr<const plan::Plan> plan_for(size_t stage, const Tensors& tensors) override;
  Tensor evaluate(size_t stage, const Tensors& tensors) override;
  Tensor settle(size_t stage, const Tensors& tensors, std::span<const int64_t> indices) override;

 private:
  struct CachedPlan {
    std::vector<ValueId> parameters;
    std::vector<Tensor> values;
    std::optional<Lowered> lowered;
  };

  Graph graph_;
  std::vector<std::pair<int, Tensor>> pinned_inputs_;
  std::vector<Region> regions_;
  std::vector<CachedPlan> plans_;
};

}  // namespace exactq
