#include "fuzz/exports.hpp"

#include "driver/describe.hpp"
#include "driver/rewrite.hpp"
#include "fuzz/defined.hpp"
#include "fuzz/edits.hpp"
#include "fuzz/reach.hpp"
#include "fuzz/steer.hpp"
#include "graph/files.hpp"
#include "oracle/oracle.hpp"

namespace exactq::fuzz {
namespace {

// Only the regions that take the model's own inputs can be steered.
Sample with_inputs_at_ties(Sample sample, Reach& reach) {
  Program program(sample.model, sample.inputs);
  const Graph& graph = program.graph();
  Steered steered{program.run_oracle_keeping_all(sample.inputs)};
  note_model(sample, graph, reach);
  for (const Region& region : program.regions()) note_output(graph, region, steered.tensors, reach);
  std::mt19937_64 random(sample.seed);
  for (size_t i = 0; i < program.regions().size(); ++i) {
    const Region& region = program.regions()[i];
    const auto is_computed = [&](ValueId id) {
      return is_steerable(graph.values[id]) && graph.values[id].producer != kNone;
    };
    const auto plan = program.lowered(i, steered.tensors).plan;
    if (!plan || std::ranges::any_of(region.inputs, is_computed)) continue;
    steered = steered_to_ties(graph, region, *plan, steered.tensors, random);
    reach.ties += steered.ties;
  }
  for (size_t i = 0; i < sample.inputs.size(); ++i)
    sample.inputs[i] = steered.tensors[graph.inputs[i]];
  return sample;
}

std::string replay_of(exporter::Target target) {
  return fmt::format("shrink {{0}} -o {{0}}/shrunk --export {}",
                     target == exporter::Target::Exact ? "exact" : "qlinear");
}

std::optional<Finding> compare_export(const Sample& sample, const Model& lowered,
                                      exporter::Target target) {
  std::vector<Tensor> expected;
  if (!if_defined(
          [&] { expected = Program(sample.model, sample.inputs).run_oracle(sample.inputs); }))
    return std::nullopt;
  const std::vector<Tensor> actual = Program(lowered, sample.inputs).run_oracle(sample.inputs);
  for (size_t i = 0; i < expected.size(); ++i) {
    const bool may_differ = target == exporter::Target::QLinear && is_integer(expected[i].type());
    if (const auto difference = describe_difference(expected[i], actual[i], {may_differ ? 1 : 0})) {
      return Finding{Finding::Mismatch,
                     "mismatch in an export of " + sample.model.nodes.back().op_type,
                     {fmt::format("at output {}, the export differs", sample.model.outputs[i].name),
                      *difference},
                     sample,
                     replay_of(target)};
    }
  }
  return std::nullopt;
}

std::optional<Finding> judge_export(const Sample& given, exporter::Target target, Reach& reach) {
  Sample sample = with_static_shapes(given);
  Sample at_ties;
  const bool is_defined = if_defined([&] {
    if (target == exporter::Target::QLinear) sample = with_regions_apart(sample);
    at_ties = with_inputs_at_ties(sample, reach);
  });
  if (!is_defined) {
    ++reach.meaningless_graphs;
    return std::nullopt;
  }
  const Model lowered = exported(sample.model, target, reach);
  if (std::optional<Finding> finding = compare_export(sample, lowered, target)) return finding;
  return compare_export(at_ties, lowered, target);
}

}  // namespace

Sample with_static_shapes(const Sample& sample) {
  Sample result = sample;
  for (const int input :
       resolve(sample.model, facts_of(sample.inputs), oracle::evaluate).pinned_inputs)
    fix(result, sample.model.inputs[input].name, sample.inputs[input]);
  prune(result);
  return result;
}

Sample with_regions_apart(const Sample& sample) {
  const Program program(sample.model, sample.inputs);
  const Tensors exact = program.run_oracle_keeping_all(sample.inputs);
  Sample result = sample;
  for (const Region& region : program.regions()) {
    const Value& codes = program.graph().values[region.output];
    const bool is_q =
        std::holds_alternative<op::Quantize>(program.graph().producer(region.output).op);
    if (!is_q || codes.name.empty()) continue;
    std::erase_if(result.model.outputs,
                  [&](const Port& output) { return output.name == codes.name; });
    feed(result, codes.name, exact[region.output]);
    result.model.outputs.push_back({codes.name, codes.type});
  }
  prune(result);
  return result;
}

Model exported(const Model& model, exporter::Target target, Reach& reach) {
  const Rewritten result = rewrite(model, {target});
  for (const ExportedRegion& region : result.report.regions) {
    if (region.lowered) note_method(region.method, reach);
    if (!region.lowered && !region.is_boundary) note_refusal(region.reason, reach);
  }
  ++reach.proved_graphs;
  return parse_model(serialize_model(result.model));
}

Judge export_judge(exporter::Target target) {
  return [target](const Sample& sample, Reach& reach) -> std::optional<Finding> {
    try {
      return judge_export(sample, target, reach);
    } catch (const std::exception& error) {
      return failure(error, sample, replay_of(target));
    }
  };
}

}  // namespace exactq::fuzz
