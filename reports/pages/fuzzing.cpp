#include "driver/fuzz_results.hpp"
#include "reports/pages/cells.hpp"
#include "reports/words.hpp"

namespace exactq::reports {

Page page_of(const Fuzzing& fuzzing) {
  const Reach& reach = fuzzing.reach;
  Page page{.command = "fuzz",
            .subject = fmt::format("seed {} on {}", fuzzing.seed, list_cell(fuzzing.engines).text),
            .verdict = fuzzing.verdict()};
  page.figures = {
      {std::to_string(fuzzing.graphs), fmt::format("graphs in {:.1f} s", fuzzing.seconds)},
      {fmt::format("{:.1f}", fuzzing.per_graph(reach.nodes)), "nodes on average"},
      {std::to_string(reach.ties), "near ties solved"},
      {fmt::format("{:.1f}%", 100 * ratio(reach.saturated_codes, reach.codes)),
       "of codes saturated"}};
  if (fuzzing.interrupted) page.notes = {"The run was interrupted."};
  for (const Fuzzing::Group& group : fuzzing.findings) {
    if (group.is_known) {
      page.notes.push_back("Known: " + group.finding.cause);
      continue;
    }
    Page::Finding finding{group.finding.cause, group.finding.detail};
    finding.lines.push_back(
        fmt::format("Seen in {}. Replay: {}", counted(group.count, "graph"), group.finding.replay));
    page.findings.push_back(std::move(finding));
  }

  page.row_kind = "feature";
  page.columns = {"kind", "times reached"};
  const auto add_rows = [&](const std::string& kind, const Tally& tally) {
    for (const auto& [name, count] : tally)
      page.rows.push_back({name, std::nullopt, {{kind}, number_cell(count)}});
  };
  add_rows("operator", reach.operators);
  add_rows("type", reach.types);
  add_rows("axis", reach.axes);
  add_rows("bias form", reach.bias_forms);
  add_rows("lowering", reach.methods);
  add_rows("refusal", reach.refusals);
  return page;
}

}  // namespace exactq::reports
