#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include "driver/audit.hpp"
#include "driver/cases.hpp"
#include "fuzz/defined.hpp"
#include "fuzz/verdicts/truth.hpp"
#include "fuzz/verdicts/verdicts.hpp"
#include "graph/ulp.hpp"
#include "prover/arithmetic/compute.hpp"

namespace exactq::fuzz::verdicts {
namespace {

using prover::Arithmetic;

// What a compiler is taken to do with this layer where no arithmetic is named.
Arithmetic usual_arithmetic(const LayerAudit& layer) {
  const bool passes =
      layer.product && layer.product->bias && layer.product->bias->is_passed_through;
  return {.accumulator_bits = 32,
          .bias = passes ? Arithmetic::Bias::PassedThrough : Arithmetic::Bias::Folded};
}

// Those with a DQ somewhere above them in their region.
bool has_quantized_product(const Graph& graph, const Region& region) {
  return std::ranges::any_of(region.nodes, [&](NodeId id) {
    const Node& node = graph.nodes[id];
    return is_any_of<op::Conv, op::MatMul, op::Gemm>(node.op) &&
           graph.values[node.inputs[0]].real && graph.values[node.inputs[1]].real;
  });
}

std::string excess_in(Subject& subject, const Audit& result, const AuditOptions& options,
                      const Executions& executions) {
  const Graph& graph = executions.graph;
  for (const Region& region : regions_of(graph)) {
    const std::string& name = graph.values[region.output].name;
    const auto output_of = [](const LayerAudit& layer) { return layer.region.output; };
    const auto layer = std::ranges::find(result.layers, name, output_of);
    if (name.empty()) continue;
    if (layer == result.layers.end()) {
      if (has_quantized_product(graph, region)) return fmt::format("{} is not listed", name);
      continue;
    }
    // The products of one region may be taken to treat their biases in different ways.
    if (!layer->region.bound_ulp || std::ranges::count(result.layers, name, output_of) > 1)
      continue;
    const Arithmetic arithmetic = options.arithmetic.value_or(usual_arithmetic(*layer));
    for (const Tensors& run : executions.runs) {
      Tensor actual;
      if (is_covered(subject, result.scope, executions, run))
        if_defined([&] { actual = compute(graph, region, run, arithmetic).output; });
      const int64_t error = actual ? difference_between(run[region.output], actual).max_ulp : 0;
      if (error <= *layer->region.bound_ulp) continue;
      return fmt::format("{} is {} ULP off in run {} of shape {}, past its bound of {}", name,
                         error, &run - executions.runs.data(), to_string(actual.shape()),
                         *layer->region.bound_ulp);
    }
  }
  return "";
}

// The witness's exact output must be the plain oracle's, and the other value must differ from it.
std::string flaw_in(const AuditFinding& finding) {
  const AuditWitness& witness = finding.witness;
  if (finding.kind != AuditFinding::Overflow && witness.expected == witness.actual)
    return "a witness shows no difference";
  if (witness.path.empty()) return "";
  const Case saved = load_case(witness.path);
  const Graph graph = graph_for(saved.model, saved.data_sets[0].inputs);
  const Tensor exact = run_plainly(graph, saved.data_sets[0].inputs)[graph.outputs[0]];
  const auto is_expected = [&](double x) {
    return x == witness.expected || (std::isnan(x) && std::isnan(witness.expected));
  };
  const bool is_shown = std::ranges::any_of(exact.reals(), is_expected) &&
                        difference_between(exact, saved.data_sets[0].outputs[0]).count == 0;
  return is_shown ? "" : "a witness does not have the exact output";
}

}  // namespace

void question_audit(Subject& subject, Choices& choose, Outcomes& outcomes) {
  const ScratchFolder scratch;
  AuditOptions options{.inputs = subject.given(choose.one_in(4)),
                       .max_ulp = choose.below(3),
                       .witness_directory = scratch.path() / "witnesses"};
  const std::vector<Arithmetic>& named = prover::named_arithmetics();
  if (choose.one_in(2)) options.arithmetic = named[choose.between(1, std::ssize(named) - 1)];

  const Audit result = audit(subject.model(), options);
  std::string falsehood;
  if (result.verdict != Verdict::Undecided &&
      std::ranges::all_of(result.layers, [](const LayerAudit& layer) {
        return layer.region.verdict == Verdict::Undecided;
      }))
    falsehood = "nothing was judged";
  for (const Executions* executions : subject.within(result.scope)) {
    if (falsehood.empty()) falsehood = excess_in(subject, result, options, *executions);
  }
  for (const AuditFinding& finding : result.findings) {
    if (falsehood.empty()) falsehood = flaw_in(finding);
  }
  if (!falsehood.empty() && options.arithmetic) falsehood += ", on " + options.arithmetic->name;
  outcomes.push_back({"audit", result.verdict, falsehood});
}

}  // namespace exactq::fuzz::verdicts
