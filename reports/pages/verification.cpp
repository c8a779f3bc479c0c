#include "reports/pages/cells.hpp"
#include "reports/words.hpp"

namespace exactq::reports {

Page page_of(const Verification& verification) {
  Page page{.command = "verify", .subject = verification.model, .verdict = verification.verdict};
  page.figures = {{fmt::format("{} of {}", verification.counts.proved, verification.regions.size()),
                   "regions proved at 0 ULP"},
                  {list_cell(verification.isas).text, "tested against the oracle"},
                  {std::to_string(verification.ties_solved), "near ties solved"},
                  {fmt::format("{:.3g}%", 100 * verification.work.share()),
                   "of elements computed by the oracle"}};
  page.notes = {sentence_of(verification.scope)};
  page.notes.insert(page.notes.end(), verification.notes.begin(), verification.notes.end());
  for (const Mismatch& mismatch : verification.mismatches) {
    page.findings.push_back(
        {fmt::format("{} is wrong on {}", mismatch.tensor, mismatch.engine), {mismatch.detail}});
  }

  page.row_kind = "region";
  page.columns = {"operators", "lowering",      "bound, ULP",
                  "elements",  "by the oracle", "table entries"};
  for (const RegionResult& region : verification.regions) {
    if (region.verdict == Verdict::Refuted)
      page.findings.push_back({region.output + " is refuted", {region.reason}});
    const bool is_conditional = region.has_run_time_parameters && region.reason.empty();
    page.rows.push_back({region.output,
                         region.verdict,
                         {list_cell(region.operators),
                          {region.lowered ? region.method : "none"},
                          number_cell(region.bound_ulp),
                          number_cell(region.work.elements),
                          number_cell(region.work.by_oracle),
                          number_cell(region.table_entries)},
                         is_conditional ? "for the run-time parameters used here" : region.reason});
  }
  for (const AuditFinding& finding : verification.findings) {
    Page::Finding& advice = page.findings.emplace_back(finding_of(finding));
    advice.title = "A hazard for other compilers at " + advice.title;
    advice.is_advice = true;
  }
  page.plots = {{"Proved bound by region, in ULP", {series_of_column(page, "bound, ULP")}}};
  return page;
}

Page page_of(const Replay& replay) {
  Page page{.command = "replay",
            .subject = counted(std::ssize(replay.cases), "case"),
            .verdict = replay.verdict};
  page.figures = {{fmt::format("{} of {}", replay.passed, replay.cases.size()),
                   replay.bit_for_bit ? "passed bit for bit" : "passed within the tolerance"},
                  {list_cell(replay.engines).text, "ran them"}};
  page.row_kind = "case";
  for (const CaseResult& each : replay.cases) {
    const bool failed = each.outcome == CaseResult::Failed;
    if (failed) page.findings.push_back({each.path, {each.detail}});
    const Verdict verdict = failed                               ? Verdict::Refuted
                            : each.outcome == CaseResult::Passed ? Verdict::Tested
                                                                 : Verdict::Undecided;
    page.rows.push_back({each.path, verdict, {}, each.detail});
  }
  return page;
}

}  // namespace exactq::reports
