#include "driver/rewrite.hpp"

#include <algorithm>
#include <atomic>
#include <set>

#include "driver/describe.hpp"
#include "driver/exporting/float_nodes.hpp"
#include "driver/exporting/region.hpp"
#include "driver/exporting/rule_choice.hpp"
#include "driver/inputs.hpp"
#include "driver/threads.hpp"
#include "graph/default_arithmetic.hpp"
#include "graph/error.hpp"
#include "graph/files.hpp"
#include "graph/streams.hpp"
#include "oracle/oracle.hpp"
#include "rewriter/export/opset.hpp"
#include "rewriter/export/splice.hpp"

namespace exactq {
namespace {

namespace fs = std::filesystem;
using exporter::Fragment;
using exporter::Inexpressible;

// Why the region stays by design, if it does.
const char* boundary_role(const Graph& graph, const Region& region) {
  const Operator& first = graph.nodes[region.nodes.front()].op;
  if (region.nodes.size() == 1 && std::holds_alternative<op::Quantize>(first)) {
    return "it quantizes a stored float, and stays a QuantizeLinear";
  }
  const bool is_plain = region.nodes.size() == 2 && std::holds_alternative<op::Dequantize>(first) &&
                        std::holds_alternative<op::Round>(graph.producer(region.output).op);
  return is_plain ? "it only dequantizes to a float, and stays a DequantizeLinear" : nullptr;
}

class ModelExport {
 public:
  ModelExport(const Model& model, const RewriteOptions& options)
      : options_(options),
        rules_(options.only, options.skip),
        original_(specialized(model, options.inputs)) {
    Graph graph = read(original_);
    if (exporter::needs_later_opset(source())) {
      try {
        raised_ = exporter::with_later_opset(source());
        graph = read(raised_);
      } catch (const Inexpressible& refusal) {
        obstacle_ = refusal.reason;
      }
    }
    trial_.emplace(source(), std::move(graph));
  }

  Rewritten run() const {
    std::vector<Region> regions = regions_of(source().graph());
    std::erase_if(regions,
                  [&](const Region& each) { return !is_quantized(source().graph(), each); });
    Rewriting report{.model = original_.source,
                     .target = options_.target == exporter::Target::Exact ? "exact" : "qlinear",
                     .regions = std::vector<ExportedRegion>(regions.size())};
    std::vector<std::optional<Fragment>> outcomes(regions.size());
    std::atomic<size_t> done = 0;
    for_each_index(regions.size(), [&](size_t i) {
      outcomes[i] = rewrite_region(regions[i], report.regions[i]);
      options_.progress("rewriting regions", ++done, regions.size());
    });

    std::vector<Fragment> fragments;
    for (std::optional<Fragment>& outcome : outcomes) {
      if (outcome) fragments.push_back(std::move(*outcome));
    }
    bool is_as_it_was = fragments.empty();
    Model written = is_as_it_was ? source().model : splice(source(), std::move(fragments));
    if (const std::string sum = newly_rounded_sum(written); !sum.empty()) {
      take_back(report, fmt::format("it would make a residual stream of {}, and round that", sum));
      is_as_it_was = true;
      written = source().model;
    }
    report.float_nodes = float_nodes_left(source(), regions, report.regions, written);
    sum_up(report);
    keep_stream_roundings(written, rounded_stream_sums(source().model, source().graph()));
    if (is_as_it_was) written = original_;
    return {std::move(written), std::move(report)};
  }

 private:
  const exporter::Source& source() const { return *source_; }

  Graph read(const Model& model) {
    Graph graph = resolve(model, read_inputs(model, {}), oracle::evaluate).graph;
    source_.emplace(model, graph);
    return graph;
  }

  std::optional<Fragment> rewrite_region(const Region& region, ExportedRegion& result) const {
    result = {describe_region(source().model, source().graph(), region, {})};
    if (const char* role = boundary_role(source().graph(), region)) {
      result.is_boundary = true;
      result.reason = role;
      return std::nullopt;
    }
    result.reason = rules_.objection(result.operators).value_or(obstacle_);
    if (!result.reason.empty()) return std::nullopt;
    try {
      RegionExport done = export_region(source(), *trial_, region, options_.target);
      if (done.excess) {
        result.verdict = Verdict::Refuted;
        result.reason = "a run of its integer nodes contradicts their proof, " + *done.excess;
        return std::nullopt;
      }
      if (done.fragment) result.output = done.fragment->output;
      result.lowered = true;
      result.verdict = Verdict::Proved;
      result.bound_ulp = done.bound_ulp;
      result.method = done.method;
      result.table_entries = done.table_entries;
      return std::move(done.fragment);
    } catch (const Inexpressible& refusal) {
      result.reason = refusal.reason;
    } catch (const Error& limit) {
      result.reason = limit.what();
    }
    return std::nullopt;
  }

  // Rule 5 goes by the wiring, and a table is no Q to it. Empty if there is no such sum.
  std::string newly_rounded_sum(const Model& written) const {
    std::set<std::string_view> reals;
    for (const Value& value : source().graph().values) {
      if (value.real) reals.insert(value.name);
    }
    const std::vector<bool> is_rounded = stream_sums(written);
    for (size_t i = 0; i < is_rounded.size(); ++i) {
      const std::string& name = written.nodes[i].outputs[0];
      if (is_rounded[i] && reals.contains(name)) return name;
    }
    return "";
  }

  static void take_back(Rewriting& report, const std::string& reason) {
    for (ExportedRegion& region : report.regions) {
      if (!region.lowered) continue;
      region = {{region.output, region.nodes, region.operators}};
      region.reason = reason;
    }
  }

  void sum_up(Rewriting& report) const {
    Rewriting::Counts& counts = report.counts;
    for (const ExportedRegion& region : report.regions) {
      if (region.lowered) {
        ++(region.bound_ulp == 0 ? counts.exact : counts.within_one);
      } else {
        ++(region.is_boundary ? counts.boundaries : counts.refused);
      }
    }
    const int64_t lowered = counts.exact + counts.within_one;
    report.scope = {lowered + counts.refused, lowered, sizes_in(source().model, source().graph()),
                    true};
    const bool floats_stay = counts.refused > 0 || !report.float_nodes.empty();
    if (std::ranges::count(report.regions, Verdict::Refuted, &RegionResult::verdict) != 0) {
      report.verdict = Verdict::Refuted;
    } else if (lowered > 0 && !(options_.strict && floats_stay)) {
      report.verdict = Verdict::Proved;
    }
  }

  const RewriteOptions& options_;
  const RuleChoice rules_;
  const Model original_;
  Model raised_;  // If the original's opset is too old.
  std::optional<exporter::Source> source_;
  std::optional<ExportTrial> trial_;
  std::string obstacle_;  // To every region.
};

}  // namespace

Rewritten rewrite(const Model& model, const RewriteOptions& options) {
  const DefaultArithmetic arithmetic;
  Rewritten result = ModelExport(model, options).run();
  for (const Port& port : model.inputs) {
    if (std::ranges::count(result.model.inputs, port.name, &Port::name) == 0)
      result.report.fixed_inputs.push_back(port.name);
  }
  return result;
}

Rewriting rewrite_file(const fs::path& input, const fs::path& output,
                       const RewriteOptions& options) {
  refuse_overwriting(input, output);
  // A model past 2 GiB has its weights written there.
  refuse_overwriting(input, output.string() + ".data");
  return rewrite_to_file(load_model(input), output, options);
}

Rewriting rewrite_to_file(const Model& model, const fs::path& output,
                          const RewriteOptions& options) {
  Rewritten result = rewrite(model, options);
  if (result.report.verdict == Verdict::Proved) {
    save_model(result.model, output);
    result.report.output = output.string();
  }
  return std::move(result.report);
}

}  // namespace exactq
