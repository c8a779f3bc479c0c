#pragma once

#include <memory>
#include <span>
#include <vector>

#include "graph/region.hpp"
#include "kernels/isa.hpp"
#include "rewriter/plan/plan.hpp"

namespace exactq::engine {

struct Stage {
  Region region;
  // Null if the region was refused, or if it has parameters.
  std::shared_ptr<const plan::Plan> plan;
  // Inputs of the region whose values its plan depends on, and which arrive at run time.
  std::vector<ValueId> parameters;
};

// What the engine cannot do by itself. `stage` is an index into the engine's stages.
class Host {
 public:
  virtual ~Host() = default;

  // The plan for the parameters in `tensors`: the same object while the values stay the same, and
  // null if the region is refused.
  virtual std::shared_ptr<const plan::Plan> plan_for(size_t stage, const Tensors& tensors) = 0;

  // The exact output, given the region's inputs. Throws NoMeaning if there is none.
  virtual Tensor evaluate(size_t stage, const Tensors& tensors) = 0;

  // The output's elements at the row-major `indices`, as a tensor of rank 1.
  virtual Tensor settle(size_t stage, const Tensors& tensors, std::span<const int64_t> indices) = 0;
};

// Of one stage, over all runs.
struct Work {
  int64_t elements = 0;
  int64_t by_host = 0;
};

// Runs a graph's plans on the kernels, on as many threads as the caller's oneTBB arena has.
// The graph and the host must outlive it. One run at a time.
class Engine {
 public:
  Engine(const Graph& graph, std::vector<Stage> stages, Host& host, Isa isa);
  ~Engine();

  // The graph's outputs.
  std::vector<Tensor> run(const std::vector<Tensor>& inputs);

  // Every stored value, by ValueId.
  Tensors run_keeping_all(const std::vector<Tensor>& inputs);

  // One stage's output, from its inputs in `tensors`.
  Tensor run_stage(size_t stage, const Tensors& tensors);

  const std::vector<Work>& work() const;

 private:
  struct State;
  std::unique_ptr<State> state_;
};

}  // namespace exactq::engine
