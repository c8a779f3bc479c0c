#include "driver/session.hpp"

#include <algorithm>

#include "driver/describe.hpp"
#include "driver/inputs.hpp"
#include "driver/program.hpp"
#include "graph/default_arithmetic.hpp"
#include "graph/error.hpp"

namespace exactq {

void check_available(Isa isa) {
  if (std::ranges::count(available_isas(), isa) != 0) return;
  std::string names;
  for (const Isa each : available_isas())
    names += (names.empty() ? "" : ", ") + std::string(name_of(each));
  throw BadInput("this machine cannot run the {} kernels; it has {}", name_of(isa), names);
}

Session::Session(Model model, SessionOptions options)
    : model_(std::move(model)), options_(options) {
  check_available(options.isa);
}

Session::~Session() = default;

void Session::prepare(const std::vector<Tensor>& inputs) {
  check_inputs(model_, inputs);
  if (program_ && program_->accepts(inputs)) return;
  auto program = std::make_unique<Program>(model_, inputs);
  engine_ = options_.engine == EngineKind::Kernels ? program->make_engine(options_.isa) : nullptr;
  program_ = std::move(program);
}

std::vector<Tensor> Session::run(const std::vector<Tensor>& inputs) {
  const DefaultArithmetic arithmetic;
  const std::lock_guard lock(mutex_);
  prepare(inputs);
  return engine_ ? engine_->run(inputs) : program_->run_oracle(inputs);
}

std::vector<NamedTensor> Session::run_keeping_all(const std::vector<Tensor>& inputs) {
  const DefaultArithmetic arithmetic;
  const std::lock_guard lock(mutex_);
  prepare(inputs);
  const Graph& graph = program_->graph();
  const Tensors tensors =
      engine_ ? engine_->run_keeping_all(inputs) : program_->run_oracle_keeping_all(inputs);
  std::vector<NamedTensor> named;
  const auto add = [&](const std::string& name, ValueId id) {
    const bool is_output = std::ranges::count(graph.outputs, id) != 0;
    if (!name.empty() && tensors[id] && (is_output || !graph.values[id].constant))
      named.push_back({name, tensors[id]});
  };
  for (ValueId id = 0; id < std::ssize(graph.values); ++id) add(graph.values[id].name, id);
  for (const auto& [name, id] : graph.aliases) add(name, id);
  return named;
}

Execution Session::execution() const {
  const std::lock_guard lock(mutex_);
  Execution execution{.model = model_.source,
                      .engine = engine_ ? std::string(name_of(options_.isa)) : "oracle"};
  if (program_) execution.sizes = sizes_in(model_, program_->graph());
  if (!engine_) return execution;
  for (size_t i = 0; i < program_->regions().size(); ++i) {
    const engine::Work work = engine_->work()[i];
    execution.work.elements += work.elements;
    execution.work.by_oracle += work.by_host;
    const Lowered* lowered = program_->latest(i);
    if (lowered != nullptr && is_quantized(program_->graph(), program_->regions()[i])) {
      execution.regions.push_back(
          describe_region(model_, program_->graph(), program_->regions()[i], *lowered));
      execution.regions.back().work = {work.elements, work.by_host};
    }
  }
  return execution;
}

}  // namespace exactq
