#include "driver/audit_results.hpp"
#include "reports/pages/cells.hpp"
#include "reports/words.hpp"

namespace exactq::reports {
namespace {

Page::Row row_of(const LayerAudit& layer) {
  const RegionResult& region = layer.region;
  Page::Row row{layer.product ? layer.product->node : region.output,
                region.verdict,
                {list_cell(region.operators), number_cell(region.bound_ulp)},
                region.reason};
  if (!layer.product) return row;
  row.cells.push_back(number_cell(layer.product->headroom_bits));
  row.cells.push_back({layer.product->pairs_can_saturate ? "yes" : "no"});
  if (const std::optional<BiasAudit>& bias = layer.product->bias) {
    row.cells.push_back({bias->form});
    row.cells.push_back(bias->passed_through ? number_cell(bias->passed_through->bound_ulp)
                                             : Page::Cell{});
    row.cells.push_back(number_cell(bias->folded.bound_ulp));
  }
  return row;
}

std::vector<Page::Plot> channel_plots(const Audit& audit) {
  Page::Series passed{"passed through"};
  Page::Series folded{"folded to int32"};
  Page::Series headroom{"headroom"};
  for (const LayerAudit& layer : audit.layers) {
    for (Page::Series* series : {&passed, &folded, &headroom}) series->values.emplace_back();
    if (!layer.product) continue;
    for (const ChannelAudit& channel : layer.product->channels) {
      headroom.values.back().push_back(channel.headroom_bits);
      if (channel.passed_through)
        passed.values.back().push_back(std::abs(channel.passed_through->shift));
      if (layer.product->bias) folded.values.back().push_back(std::abs(channel.folded.shift));
    }
  }
  return {{"Bias error by channel, in ULP before rounding", {passed, folded}, 1.0, true},
          {"Accumulator headroom by channel, in bits", {headroom}, 0.0}};
}

}  // namespace

Page::Finding finding_of(const AuditFinding& finding) {
  Page::Finding shown{fmt::format("{}: {} ULP", finding.node, finding.cost_ulp),
                      {finding.problem, finding.cost, finding.remedy}};
  if (!finding.witness.path.empty()) shown.lines.push_back("Witness: " + finding.witness.path);
  return shown;
}

Page page_of(const Audit& audit) {
  Page page{.command = "audit", .subject = audit.model, .verdict = audit.verdict};
  if (!audit.arithmetic.empty()) page.subject += " on " + audit.arithmetic;
  page.figures = {{fmt::format("{} of {}", audit.counts.proved, audit.layers.size()),
                   fmt::format("layers proved within {} ULP", audit.max_ulp)},
                  {std::to_string(audit.counts.biases), "biases"}};
  if (const auto bits = audit.counts.least_headroom_bits) {
    page.figures.push_back({fmt::format("{:.3g} bits", *bits), "least accumulator headroom"});
  }
  page.notes = {sentence_of(audit.scope),
                "A bound holds for one layer with exact inputs, not for the whole model."};
  for (const AuditFinding& finding : audit.findings) page.findings.push_back(finding_of(finding));

  page.row_kind = "layer";
  page.columns = {"operators", "bound, ULP",          "headroom, bits", "pair sums saturate",
                  "bias",      "passed through, ULP", "folded, ULP"};
  for (const LayerAudit& layer : audit.layers)
    page.rows.emplace_back(row_of(layer)).cells.resize(page.columns.size());
  page.plots = channel_plots(audit);
  page.plots.push_back(
      {"Bound by layer, in ULP", {series_of_column(page, "bound, ULP")}, audit.max_ulp});
  return page;
}

}  // namespace exactq::reports
