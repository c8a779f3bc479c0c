#include "engine/composed_tables.hpp"

#include <map>
#include <numeric>

#include "engine/program.hpp"

namespace exactq::engine {
namespace {

bool has_byte_codes(const Value& value) {
  return is_integer(value.type) && bit_width(value.type) <= 8;
}

// Whether the step does the same to every element.
struct IsUniform {
  const Graph& graph;
  const plan::Step& step;

  bool operator()(const plan::Read& read) const {
    return !graph.values[read.value].constant || element_count(step.shape) == 1;
  }
  bool operator()(const plan::Constant&) const { return element_count(step.shape) == 1; }
  bool operator()(const plan::Shift& shift) const { return shift.amount.is_scalar(); }
  bool operator()(const plan::Requantize& action) const { return action.channels.is_scalar(); }
  bool operator()(const plan::Table& table) const {
    return table.entries.shape().size() == step.operands.size();
  }
  bool operator()(const plan::Apply& apply) const {
    const auto* sum = std::get_if<op::Affine>(&apply.op);
    if (sum == nullptr) return is_any_of<op::Unary, op::Binary, op::Where>(apply.op);
    return sum->offset.is_scalar() && std::ranges::all_of(sum->scales, &Array<Rational>::is_scalar);
  }
  bool operator()(const auto&) const { return false; }
};

bool is_pointwise(const Graph& graph, const Stage& stage) {
  const Value& output = graph.values[stage.region.output];
  const auto is_alike = [&](ValueId id) {
    return graph.values[id].constant ||
           (has_byte_codes(graph.values[id]) && graph.values[id].shape == output.shape);
  };
  const auto is_uniform = [&](const plan::Step& step) {
    return step.domain != plan::Domain::Enclosure &&
           (step.shape == output.shape || element_count(step.shape) == 1) &&
           std::visit(IsUniform{graph, step}, step.action);
  };
  return stage.plan && Program::can_run(*stage.plan) && has_byte_codes(output) &&
         element_count(output.shape) > 1 && std::ranges::all_of(stage.region.inputs, is_alike) &&
         std::ranges::all_of(stage.plan->steps, is_uniform);
}

// The same plan for tensors of this shape.
std::shared_ptr<plan::Plan> reshaped(const plan::Plan& plan, const Shape& shape) {
  auto result = std::make_shared<plan::Plan>(plan::Plan{plan.steps});
  for (plan::Step& step : result->steps) {
    if (element_count(step.shape) > 1) step.shape = shape;
  }
  return result;
}

// The value of each pointwise stage at every code of its source, worked out on demand.
class Tabulator {
 public:
  Tabulator(const Graph& graph, const std::vector<Stage>& stages, Workspace& workspace)
      : graph_(graph), stages_(stages), workspace_(workspace) {}

  // Takes the stages in order. Gives the source if the stage reads it through another stage.
  std::optional<ValueId> add(size_t stage) {
    if (!is_pointwise(graph_, stages_[stage])) return std::nullopt;
    Origin origin{kNone, stage};
    bool is_indirect = false;
    for (const ValueId id : stages_[stage].region.inputs) {
      if (graph_.values[id].constant) continue;
      const auto earlier = origins_.find(id);
      const ValueId source = earlier == origins_.end() ? id : earlier->second.source;
      if (origin.source != kNone && origin.source != source) return std::nullopt;
      origin.source = source;
      is_indirect |= source != id;
    }
    if (origin.source == kNone) return std::nullopt;
    origins_[stages_[stage].region.output] = origin;
    return is_indirect ? std::optional(origin.source) : std::nullopt;
  }

  // Unset if some code has no meaning. Called in the stages' order, it recurses only one deep.
  Tensor entries_of(ValueId value) {
    const auto known = origins_.find(value);
    if (known == origins_.end()) return every_code_of(graph_.values[value]);
    Origin& origin = known->second;
    if (!origin.entries) origin.entries = run(stages_[origin.stage], origin.source);
    return *origin.entries;
  }

 private:
  struct Origin {
    ValueId source;
    size_t stage;
    std::optional<Tensor> entries;
  };

  // Along the last axis, so that the plans' scalars of any rank still broadcast.
  static Tensor every_code_of(const Value& source) {
    const Range range = range_of(source.type);
    Shape shape(source.shape.size(), 1);
    shape.back() = range.high - range.low + 1;
    std::vector<int64_t> codes(shape.back());
    std::iota(codes.begin(), codes.end(), range.low);
    return Tensor::of_integers(source.type, shape, codes);
  }

  Tensor run(const Stage& stage, ValueId source) {
    const Shape shape = every_code_of(graph_.values[source]).shape();
    values_.resize(graph_.values.size());
    for (const ValueId id : stage.region.inputs) {
      if (graph_.values[id].constant) continue;
      const Tensor entries = entries_of(id);
      if (!entries) return {};
      values_[id] = view_of(entries);
    }
    general::Carried nothing;
    const auto result =
        Program(graph_, workspace_, nothing, reshaped(*stage.plan, shape)).run(values_);
    const DataType type = graph_.values[stage.region.output].type;
    if (!result || !result->close_calls.empty()) return {};
    return workspace_.to_tensor(result->output, {type, 0}, shape).clone();
  }

  const Graph& graph_;
  const std::vector<Stage>& stages_;
  Workspace& workspace_;
  std::map<ValueId, Origin> origins_;
  std::vector<View> values_;
};

}  // namespace

ComposedTables::ComposedTables(const Graph& graph, const std::vector<Stage>& stages,
                               Workspace& workspace)
    : tables_(stages.size()), is_bypassed_(stages.size()) {
  Tabulator tabulator(graph, stages, workspace);
  std::vector<bool> is_read_by_table(graph.values.size());
  std::vector<bool> is_needed(graph.values.size());
  for (const ValueId id : graph.outputs) is_needed[id] = true;
  for (size_t stage = 0; stage < stages.size(); ++stage) {
    const Region& region = stages[stage].region;
    const std::optional<ValueId> source = tabulator.add(stage);
    if (const Tensor entries = source ? tabulator.entries_of(region.output) : Tensor()) {
      const Value& output = graph.values[region.output];
      tables_[stage] = std::make_unique<Table>(Table{
          *source,
          Lookup(workspace, {.shape = output.shape, .range = range_of(output.type)},
                 entries.reshaped({entries.size()}), {range_of(graph.values[*source].type)})});
      is_needed[*source] = true;
    }
    for (const ValueId id : region.inputs)
      (tables_[stage] ? is_read_by_table : is_needed)[id] = true;
  }
  for (size_t stage = 0; stage < stages.size(); ++stage) {
    const ValueId output = stages[stage].region.output;
    is_bypassed_[stage] = is_read_by_table[output] && !is_needed[output];
  }
}

}  // namespace exactq::engine
