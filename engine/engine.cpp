#include "engine/engine.hpp"

#include <cstring>

#include "engine/composed_tables.hpp"
#include "engine/float_chain.hpp"
#include "engine/program.hpp"
#include "graph/interruption.hpp"

namespace exactq::engine {

struct Engine::State {
  State(const Graph& graph, std::vector<Stage> all_stages, Host& host, Isa isa)
      : graph(graph),
        stages(std::move(all_stages)),
        host(host),
        workspace(isa),
        carried(graph),
        programs(stages.size()),
        tables(graph, stages, workspace),
        chains(FloatChain::find(graph, stages)),
        chain_of(stages.size()),
        work(stages.size()),
        values(graph.values.size()),
        host_tensors(initial_tensors(graph, {})) {
    for (const FloatChain& chain : chains) {
      for (const size_t stage : chain.stages()) chain_of[stage] = &chain;
    }
    std::vector<size_t> last_reader(graph.values.size());
    for (size_t stage = 0; stage < stages.size(); ++stage) {
      const size_t turn = chain_of[stage] != nullptr ? chain_of[stage]->stages().back() : stage;
      for (const ValueId id : stages[stage].region.inputs)
        last_reader[id] = std::max(last_reader[id], turn);
      if (const auto* table = tables.table_of(stage))
        last_reader[table->source] = std::max(last_reader[table->source], turn);
      // A value that nothing reads dies at once.
      last_reader[stages[stage].region.output] = turn;
    }
    for (const Stage& stage : stages) {
      const Value& output = graph.values[stage.region.output];
      results.push_back({element_count(output.shape), output.type});
    }
    for (const ValueId id : graph.outputs) last_reader[id] = stages.size();
    for (ValueId id = 0; id < std::ssize(last_reader); ++id) {
      if (last_reader[id] < stages.size() && !is_constant(id) && !graph.values[id].real)
        deaths.emplace_back(last_reader[id], id);
    }
    std::ranges::sort(deaths);
  }

  bool is_constant(ValueId id) const { return static_cast<bool>(graph.values[id].constant); }

  // May share the engine's memory.
  Tensor borrow(const View& view, ValueId id) {
    return workspace.to_tensor(view, {graph.values[id].type, 0}, graph.values[id].shape);
  }

  // For the caller to keep. A large tensor holds on to its block, which saves a copy; a small one
  // would only crowd the pool.
  Tensor hand_over(const View& view, ValueId id) {
    constexpr size_t kLarge = size_t{1} << 18;
    const Tensor tensor = borrow(view, id);
    return tensor.bytes().size() < kLarge ? tensor.clone() : tensor;
  }

  // Calls `function` with tensors that hold the constants and the values `ids`.
  template <class Function>
  auto with_tensors(const std::vector<ValueId>& ids, const Function& function) {
    for (const ValueId id : ids) {
      if (!is_constant(id)) host_tensors[id] = borrow(values[id], id);
    }
    auto result = function(host_tensors);
    for (const ValueId id : ids) {
      if (!is_constant(id)) host_tensors[id] = {};
    }
    return result;
  }

  // Null if the host has to evaluate the stage.
  Program* program_for(size_t stage) {
    std::unique_ptr<Program>& program = programs[stage];
    if (program && stages[stage].parameters.empty()) return program.get();
    std::shared_ptr<const plan::Plan> plan = stages[stage].plan;
    if (!stages[stage].parameters.empty()) {
      plan = with_tensors(stages[stage].parameters,
                          [&](const Tensors& tensors) { return host.plan_for(stage, tensors); });
    }
    if (program && &program->plan() == plan.get()) return program.get();
    if (!plan || !Program::can_run(*plan)) return nullptr;
    auto fresh = std::make_unique<Program>(graph, workspace, carried, std::move(plan));
    if (program) fresh->adopt_weights(*program);
    program = std::move(fresh);
    return program.get();
  }

  void settle(size_t stage, const Program::Result& result) {
    const Tensor exact = with_tensors(stages[stage].region.inputs, [&](const Tensors& tensors) {
      return host.settle(stage, tensors, result.close_calls);
    });
    const size_t size = element_size(exact.type());
    for (size_t i = 0; i < result.close_calls.size(); ++i) {
      std::memcpy(result.output.at(result.close_calls[i]), &exact.bytes()[i * size], size);
    }
    work[stage].by_host += std::ssize(result.close_calls);
  }

  View run_stage(size_t stage) {
    const Region& region = stages[stage].region;
    const Result output = results[stage];
    work[stage].elements += output.elements;
    Program* const program = program_for(stage);
    std::optional<Program::Result> result = program ? program->run(values) : std::nullopt;
    if (!result) {
      work[stage].by_host += output.elements;
      return view_of(with_tensors(
          region.inputs, [&](const Tensors& tensors) { return host.evaluate(stage, tensors); }));
    }
    if (!result->close_calls.empty()) settle(stage, *result);
    // Later plans read a 64-bit integer as Stored, which has no other encoding.
    if (bit_width(output.type) <= 32) return std::move(result->output);
    return workspace.dense(result->output, {output.type, 0}, result->output.order());
  }

  bool run_together(const FloatChain& chain) {
    std::optional<View> result = chain.run(workspace, values);
    if (!result) return false;
    values[stages[chain.stages().back()].region.output] = *std::move(result);
    for (const size_t stage : chain.stages()) work[stage].elements += results[stage].elements;
    return true;
  }

  bool run_as_table(size_t stage) {
    const ComposedTables::Table* const table = tables.table_of(stage);
    if (!tables.is_bypassed(stage)) {
      if (table == nullptr) return false;
      values[stages[stage].region.output] =
          table->lookup.run(workspace, {&values[table->source], 1});
    }
    work[stage].elements += results[stage].elements;
    return true;
  }

  // Calls `observe`, if it is set, with each stage's output.
  void run(const std::vector<Tensor>& inputs, const std::function<void(ValueId)>& observe = {}) {
    carried.clear();
    for (size_t i = 0; i < inputs.size(); ++i) values[graph.inputs[i]] = view_of(inputs[i]);
    auto death = deaths.begin();
    for (size_t turn = 0; turn < stages.size(); ++turn) {
      allow_interruption();
      const FloatChain* const chain = chain_of[turn];
      if (chain != nullptr && chain->stages().back() != turn) continue;
      const auto due =
          chain != nullptr ? std::span(chain->stages()) : std::span<const size_t>(&turn, 1);
      if (observe || !(chain != nullptr ? run_together(*chain) : run_as_table(turn))) {
        for (const size_t stage : due) {
          values[stages[stage].region.output] = run_stage(stage);
          if (observe) observe(stages[stage].region.output);
        }
      }
      for (; death != deaths.end() && death->first <= turn; ++death)
        values[death->second].memory.reset();
    }
  }

  void release(const std::vector<ValueId>& ids) {
    for (const ValueId id : ids) values[id].memory.reset();
  }

  // What every run asks of a stage's output. In the graph, that is a cache miss away.
  struct Result {
    int64_t elements;
    DataType type;
  };

  const Graph& graph;
  std::vector<Stage> stages;
  std::vector<Result> results;
  Host& host;
  Workspace workspace;
  general::Carried carried;
  std::vector<std::unique_ptr<Program>> programs;
  ComposedTables tables;
  std::vector<FloatChain> chains;
  std::vector<const FloatChain*> chain_of;  // By stage. A chain runs in its last stage's turn.
  std::vector<Work> work;
  std::vector<View> values;  // By ValueId; those that are live and not constant.
  std::vector<std::pair<size_t, ValueId>> deaths;  // Each value's last turn, in order.
  Tensors host_tensors;
};

Engine::Engine(const Graph& graph, std::vector<Stage> stages, Host& host, Isa isa)
    : state_(std::make_unique<State>(graph, std::move(stages), host, isa)) {}

Engine::~Engine() = default;

std::vector<Tensor> Engine::run(const std::vector<Tensor>& inputs) {
  State& state = *state_;
  state.run(inputs);
  std::vector<Tensor> outputs;
  outputs.reserve(state.graph.outputs.size());
  for (const ValueId id : state.graph.outputs) {
    outputs.push_back(state.is_constant(id) ? state.graph.values[id].constant
                                            : state.hand_over(state.values[id], id));
  }
  state.release(state.graph.outputs);
  return outputs;
}

Tensors Engine::run_keeping_all(const std::vector<Tensor>& inputs) {
  State& state = *state_;
  Tensors tensors = initial_tensors(state.graph, inputs);
  state.run(inputs, [&](ValueId id) { tensors[id] = state.borrow(state.values[id], id).clone(); });
  state.release(state.graph.outputs);
  return tensors;
}

Tensor Engine::run_stage(size_t stage, const Tensors& tensors) {
  State& state = *state_;
  const Region& region = state.stages[stage].region;
  state.carried.clear();
  for (const ValueId id : region.inputs) {
    if (!state.is_constant(id)) state.values[id] = view_of(tensors[id]);
  }
  Tensor output = state.hand_over(state.run_stage(stage), region.output);
  state.release(region.inputs);
  return output;
}

const std::vector<Work>& Engine::work() const { return state_->work; }

}  // namespace exactq::engine
