#include "driver/audit.hpp"

#include <fmt/format.h>

#include <atomic>
#include <map>
#include <ranges>
#include <set>

#include "driver/auditing/integer_sums.hpp"
#include "driver/auditing/region.hpp"
#include "driver/case_folders.hpp"
#include "driver/cases.hpp"
#include "driver/cutter.hpp"
#include "driver/describe.hpp"
#include "driver/file_names.hpp"
#include "driver/inputs.hpp"
#include "driver/program.hpp"
#include "driver/size_names.hpp"
#include "driver/threads.hpp"
#include "graph/default_arithmetic.hpp"
#include "graph/error.hpp"
#include "graph/files.hpp"
#include "oracle/oracle.hpp"

namespace exactq {
namespace {

struct Row {
  AuditedLayer layer;
  const Region* region;
};

bool only_moves(const Node& node) { return is_any_of<op::Reshape, op::Move>(node.op); }

std::vector<Row> audit_regions(const Model& model, const Graph& graph,
                               const std::vector<Region>& regions, const Tensors& tensors,
                               const AuditOptions& options) {
  std::vector<std::vector<AuditedLayer>> by_region(regions.size());
  std::atomic<size_t> done = 0;
  for_each_index(regions.size(), [&](size_t i) {
    if (is_quantized(graph, regions[i]))
      by_region[i] = audit_region(model, {graph, regions[i], tensors}, options);
    options.progress("auditing regions", ++done, regions.size());
  });
  std::vector<Row> rows;
  for (size_t i = 0; i < regions.size(); ++i) {
    for (AuditedLayer& layer : by_region[i]) rows.push_back({std::move(layer), &regions[i]});
  }
  return rows;
}

void note_shared_biases(std::vector<Row>& rows) {
  constexpr size_t kMostNamed = 8;
  std::map<ValueId, std::vector<AuditedLayer*>> users;
  for (Row& row : rows) {
    if (row.layer.bias != kNone) users[row.layer.bias].push_back(&row.layer);
  }
  for (const auto& [bias, layers] : users) {
    for (AuditedLayer* layer : layers) {
      std::vector<std::string>& others = layer->row.product->bias->shared_with;
      for (size_t i = 0; i < layers.size() && others.size() < kMostNamed; ++i) {
        if (layers[i]->steps != layer->steps) others.push_back(layers[i]->row.product->node);
      }
      for (AuditedLayer::Found& found : layer->found) {
        if (others.empty() || found.finding.kind != AuditFinding::BiasPassedThrough) continue;
        found.finding.problem +=
            fmt::format(" It is shared with {}, on other scales.", fmt::join(others, ", "));
      }
    }
  }
}

// A sum that goes on in int32 is proved only if it cannot wrap there either.
void doubt_later_wraps(const Graph& graph, std::vector<Row>& rows) {
  std::map<ValueId, Range> accumulators;
  for (const Row& row : rows) {
    const std::optional<ProductAudit>& product = row.layer.row.product;
    if (row.layer.accumulator != kNone && row.layer.row.region.verdict == Verdict::Proved)
      accumulators[row.layer.accumulator] = {product->accumulator_low, product->accumulator_high};
  }
  const std::map<ValueId, LaterWrap> wraps = later_wraps(graph, accumulators);
  for (Row& row : rows) {
    const auto wrap = wraps.find(row.layer.accumulator);
    if (wrap == wraps.end()) continue;
    RegionResult& region = row.layer.row.region;
    region.verdict = Verdict::Undecided;
    region.bound_ulp.reset();
    row.layer.is_open = region.lowered = wrap->second.is_bounded;
    region.reason =
        fmt::format("its sum goes on to {}, {}", graph.nodes[wrap->second.node].label,
                    region.lowered ? "which may leave int32" : "whose result has no known range");
  }
}

// The case holds the region alone, with the witness and the exact output.
void save_witness(const Model& model, const Graph& graph, const Cutter& cutter,
                  const Region& region, AuditedLayer::Found& found,
                  const std::filesystem::path& folder) {
  std::optional<Piece> cut = cutter.cut(region);
  if (!cut) return;
  const Tensors tensors = found.tensors_of(region);
  DataSet set{.outputs = {oracle::evaluate(graph, region, tensors)}};
  for (const ValueId id : cut->inputs) {
    if (std::ranges::count(region.inputs, id) == 0) return;
    set.inputs.push_back(tensors[id]);
  }
  cut->model.doc_string = found.finding.problem + " " + found.finding.cost;
  refuse_overwriting(model.source, folder / "model.onnx");
  save_case({std::move(cut->model), {std::move(set)}}, folder);
  found.finding.witness.path = folder.string();
}

std::vector<AuditFinding> collect_findings(const Model& model, const Graph& graph,
                                           std::vector<Row>& rows, const AuditOptions& options) {
  std::vector<AuditedLayer::Found> all;
  for (size_t i = 0; i < rows.size(); ++i) {
    for (AuditedLayer::Found& found : rows[i].layer.found)
      all.emplace_back(std::move(found)).finding.layer = i;
  }
  std::ranges::sort(all, {}, [](const auto& found) {
    return std::tuple(-found.finding.cost_ulp, found.finding.layer, found.finding.kind);
  });
  if (!options.witness_directory.empty()) {
    const Cutter cutter(model, graph);
    for (size_t i = 0; i < all.size(); ++i) {
      const Row& row = rows[all[i].finding.layer];
      const std::string name =
          fmt::format("{:03}-{}", i, file_stem_for(row.layer.row.region.output));
      save_witness(model, graph, cutter, *row.region, all[i],
                   place_for_case(options.witness_directory / name));
    }
  }
  std::vector<AuditFinding> findings;
  for (AuditedLayer::Found& found : all) findings.push_back(std::move(found.finding));
  return findings;
}

void count(const LayerAudit& layer, Audit::Counts& counts) {
  if (layer.region.verdict == Verdict::Proved) {
    ++counts.proved;
    counts.worst_proved_ulp = std::max(counts.worst_proved_ulp, *layer.region.bound_ulp);
  }
  if (!layer.product) return;
  ++counts.products;
  if (layer.product->bias) ++counts.biases;
  if (layer.product->pairs_can_saturate) ++counts.with_saturating_pairs;
  const double headroom = layer.product->headroom_bits;
  counts.least_headroom_bits = std::min(counts.least_headroom_bits.value_or(headroom), headroom);
}

// The parameters and biases that are no constants, and whose values a judged layer may have used.
std::vector<std::string> run_time_values_of(const Graph& graph, const Tensors& tensors,
                                            const std::vector<Row>& rows) {
  std::set<ValueId> used;
  for (const Row& row : rows) {
    if (row.layer.row.region.verdict == Verdict::Undecided) continue;
    if (row.layer.bias != kNone) used.insert(row.layer.bias);
    for (const NodeId id : row.region->nodes) {
      const Node& node = graph.nodes[id];
      const bool may_scale_a_bias =
          row.layer.bias != kNone && prover::is_kind<op::Binary>(node, op::Binary::Mul);
      if (may_scale_a_bias || is_any_of<op::Quantize, op::Dequantize>(node.op))
        used.insert(node.inputs.begin() + 1, node.inputs.end());
    }
  }
  std::set<std::string> names;
  for (ValueId id : used) {
    if (graph.values[id].constant || id >= std::ssize(tensors) || !tensors[id]) continue;
    while (graph.values[id].producer != kNone && only_moves(graph.producer(id)))
      id = graph.producer(id).inputs[0];
    names.insert(name_of(graph, id));
  }
  return {names.begin(), names.end()};
}

Verdict verdict_of(const Audit& audit, bool is_open, bool strict) {
  if (!audit.findings.empty()) return Verdict::Refuted;
  if (is_open || audit.scope.judged == 0) return Verdict::Undecided;
  if (audit.counts.proved == std::ssize(audit.layers)) return Verdict::Proved;
  return strict ? Verdict::Undecided : Verdict::Tested;
}

}  // namespace

Audit audit(const Model& model, const Graph& graph, const Tensors& tensors,
            const AuditOptions& options) {
  const std::vector<Region> regions = regions_of(graph);
  std::vector<Row> rows = audit_regions(model, graph, regions, tensors, options);
  note_shared_biases(rows);
  doubt_later_wraps(graph, rows);

  Audit result{.model = model.source,
               .arithmetic = options.arithmetic ? options.arithmetic->name : "",
               .max_ulp = options.max_ulp,
               .scope = {.regions = std::ssize(rows),
                         .sizes = sizes_in(model, graph),
                         .run_time_values = run_time_values_of(graph, tensors, rows)},
               .findings = collect_findings(model, graph, rows, options)};
  // With an arithmetic a lone Q is a row too, but judging it is no audit of a model's layers.
  auto products =
      rows | std::views::filter([](const Row& row) { return row.layer.product != kNone; });
  bool is_open = !products.empty() && std::ranges::all_of(products, [](const Row& row) {
    return row.layer.row.region.verdict == Verdict::Undecided;
  });
  for (Row& row : rows) {
    is_open |= row.layer.is_open;
    if (row.layer.row.region.verdict != Verdict::Undecided) ++result.scope.judged;
    count(row.layer.row, result.counts);
    result.layers.push_back(std::move(row.layer.row));
  }
  result.verdict = verdict_of(result, is_open, options.strict);
  return result;
}

Audit audit(const Model& model, const AuditOptions& options) {
  const DefaultArithmetic arithmetic;
  const AuditSubject subject(model, options.inputs);
  Audit result = audit(model, subject.graph, subject.tensors, options);
  std::ranges::copy(subject.pinned_inputs, std::back_inserter(result.scope.run_time_values));
  const InputOptions& given = options.inputs;
  const bool are_sizes_ours = given.files.empty() && given.directory.empty() &&
                              given.shapes.empty() && given.values.empty();
  if (!are_sizes_ours || !result.findings.empty()) return result;
  const std::optional<InputOptions> larger = sizes_of_long_sums(model, subject.graph, result);
  if (!larger) return result;
  try {
    const AuditSubject large(model, *larger);
    Audit other = audit(model, large.graph, large.tensors, options);
    return other.findings.empty() ? std::move(result) : std::move(other);
  } catch (const BadInput&) {
    return result;  // The model takes no such size.
  }
}

AuditSubject::AuditSubject(const Model& model, const InputOptions& inputs) {
  const std::vector<InputFacts> given = read_inputs(model, inputs);
  Resolved resolved = resolve(model, given, oracle::evaluate);
  graph = std::move(resolved.graph);
  for (const int input : resolved.pinned_inputs) pinned_inputs.push_back(model.inputs[input].name);
  takes_other_sizes =
      !pinned_inputs.empty() || std::ranges::any_of(model.inputs, [](const Port& port) {
        return !port.shape || has_symbolic_size(port);
      });
  check_given_scales(graph, given);
  tensors.resize(graph.values.size());
  for (size_t i = 0; i < given.size(); ++i) tensors[graph.inputs[i]] = given[i].value;
  // A parameter may be reshaped or repeated on its way.
  for (const Node& node : graph.nodes) {
    if (only_moves(node) && node.inputs.size() == 1 && tensors[node.inputs[0]])
      tensors[node.output] = oracle::evaluate(graph, region_of(graph, node.output), tensors);
  }
}

}  // namespace exactq
