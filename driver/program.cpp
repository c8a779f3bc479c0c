#include "driver/program.hpp"

#include <algorithm>

#include "driver/threads.hpp"
#include "graph/error.hpp"
#include "oracle/oracle.hpp"
#include "oracle/stairs.hpp"

namespace exactq {
namespace {

rewriter::TableEntries fill_table(const Graph& table) {
  oracle::PartialResult result =
      oracle::evaluate_where_defined(table, region_of(table, table.outputs[0]), {});
  return {std::move(result.values), std::move(result.meaningless)};
}

}  // namespace

std::vector<InputFacts> facts_of(const std::vector<Tensor>& inputs) {
  std::vector<InputFacts> facts;
  for (const Tensor& input : inputs) facts.push_back({input.shape(), input});
  return facts;
}

Lowered lower_region(const Graph& graph, const Region& region, const Tensors& tensors,
                     rewriter::Goal goal) {
  try {
    rewriter::Outcome outcome =
        rewriter::lower(graph, region, tensors, fill_table, goal, oracle::stairs_of);
    if (auto* plan = std::get_if<plan::Plan>(&outcome))
      return {std::make_shared<plan::Plan>(std::move(*plan))};
    return {nullptr, std::get<rewriter::Refusal>(outcome).reason};
  } catch (const Undecided& limit) {
    return {nullptr, limit.what()};
  }
}

prover::Proof prove_region(const Graph& graph, const Region& region, const Tensors& tensors,
                           const std::shared_ptr<const plan::Plan>& plan, int64_t max_ulp) {
  const auto run = [&](const Tensors& inputs) {
    Program alone(graph, region, plan);
    return alone.make_engine(Isa::Scalar)->run_stage(0, inputs);
  };
  return prover::prove(graph, region, tensors, *plan, run, max_ulp);
}

bool is_quantized(const Graph& graph, const Region& region) {
  return std::ranges::any_of(region.nodes, [&](NodeId id) {
    const Operator& op = graph.nodes[id].op;
    return std::holds_alternative<op::Quantize>(op) || std::holds_alternative<op::Dequantize>(op);
  });
}

Program::Program(const Model& model, const std::vector<InputFacts>& inputs) {
  Resolved resolved = resolve(model, inputs, oracle::evaluate);
  graph_ = std::move(resolved.graph);
  for (const int input : resolved.pinned_inputs)
    pinned_inputs_.emplace_back(input, inputs[input].value.clone());
  regions_ = regions_of(graph_);
  for (const Region& region : regions_) plans_.push_back({rewriter::parameters_of(graph_, region)});
}

Program::Program(const Model& model, const std::vector<Tensor>& inputs)
    : Program(model, facts_of(inputs)) {}

Program::Program(Graph graph, Region region, std::shared_ptr<const plan::Plan> plan)
    : graph_(std::move(graph)),
      regions_{std::move(region)},
      plans_{{.lowered = Lowered{std::move(plan)}}} {
  graph_.outputs = {regions_[0].output};
}

bool Program::pins(int input) const {
  return std::ranges::count(pinned_inputs_, input, &std::pair<int, Tensor>::first) != 0;
}

bool Program::accepts(const std::vector<Tensor>& inputs) const {
  const auto shape_of = [&](ValueId id) -> const Shape& { return graph_.values[id].shape; };
  return std::ranges::equal(inputs, graph_.inputs, {}, &Tensor::shape, shape_of) &&
         std::ranges::all_of(pinned_inputs_, [&](const auto& pinned) {
           return inputs[pinned.first] == pinned.second;
         });
}

const Lowered& Program::lowered(size_t region, const Tensors& tensors) {
  CachedPlan& cached = plans_[region];
  const auto value_of = [&](ValueId id) -> const Tensor& { return tensors[id]; };
  if (!cached.lowered || !std::ranges::equal(cached.values, cached.parameters, {}, {}, value_of)) {
    cached.lowered = lower_region(graph_, regions_[region], tensors);
    cached.values.clear();
    // The caller may write the next values into the same memory.
    for (const ValueId id : cached.parameters) cached.values.push_back(tensors[id].clone());
  }
  return *cached.lowered;
}

std::unique_ptr<engine::Engine> Program::make_engine(Isa isa) {
  std::vector<engine::Stage> stages(regions_.size());
  for_each_index(stages.size(), [&](size_t i) {
    stages[i] = {regions_[i], plans_[i].parameters.empty() ? lowered(i, {}).plan : nullptr,
                 plans_[i].parameters};
  });
  return std::make_unique<engine::Engine>(graph_, std::move(stages), *this, isa);
}

Tensors Program::run_oracle_keeping(const std::vector<ValueId>& kept,
                                    const std::vector<Tensor>& inputs) const {
  std::vector<int> uses(graph_.values.size());
  for (const ValueId id : kept) ++uses[id];
  for (const Region& region : regions_) {
    for (const ValueId id : region.inputs) ++uses[id];
  }
  Tensors tensors = initial_tensors(graph_, inputs);
  for (const Region& region : regions_) {
    tensors[region.output] = oracle::evaluate(graph_, region, tensors);
    for (const ValueId id : region.inputs) {
      if (--uses[id] == 0) tensors[id] = {};
    }
  }
  return tensors;
}

std::vector<Tensor> Program::run_oracle(const std::vector<Tensor>& inputs) const {
  const Tensors tensors = run_oracle_keeping(graph_.outputs, inputs);
  std::vector<Tensor> outputs;
  for (const ValueId id : graph_.outputs) outputs.push_back(tensors[id]);
  return outputs;
}

Tensors Program::run_oracle_keeping_all(const std::vector<Tensor>& inputs) const {
  Tensors tensors = initial_tensors(graph_, inputs);
  for (const Region& region : regions_)
    tensors[region.output] = oracle::evaluate(graph_, region, tensors);
  return tensors;
}

std::shared_ptr<const plan::Plan> Program::plan_for(size_t stage, const Tensors& tensors) {
  return lowered(stage, tensors).plan;
}

Tensor Program::evaluate(size_t stage, const Tensors& tensors) {
  return oracle::evaluate(graph_, regions_[stage], tensors);
}

Tensor Program::settle(size_t stage, const Tensors& tensors, std::span<const int64_t> indices) {
  return oracle::evaluate_elements(graph_, regions_[stage], tensors, indices);
}

}  // namespace exactq
