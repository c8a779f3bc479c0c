#include "driver/check_results.hpp"
#include "reports/pages/cells.hpp"
#include "reports/words.hpp"

namespace exactq::reports {
namespace {

Page::Finding shown(const Finding& finding) {
  Page::Finding result{finding.tensor.empty() ? "The whole model" : finding.tensor,
                       {finding.detail},
                       finding.kind == Finding::Ambiguity};
  if (const std::optional<ObservedError>& error = finding.error) {
    result.lines.push_back(
        fmt::format("{:.3g}% of elements differ, by up to {} ULP and by {:+.3g} on average.",
                    100 * error->share(), error->max_ulp, error->mean_signed_ulp));
  }
  if (!finding.cause.empty()) result.lines.push_back("Cause: " + finding.cause);
  if (!finding.witness.empty()) result.lines.push_back("Witness: " + finding.witness);
  return result;
}

void add_error_cells(const std::optional<ObservedError>& error, std::vector<Page::Cell>& cells) {
  cells.push_back(error ? number_cell(error->max_ulp) : Page::Cell{});
  cells.push_back(error ? number_cell(100 * error->share()) : Page::Cell{});
  cells.push_back(error ? number_cell(error->mean_signed_ulp) : Page::Cell{});
}

}  // namespace

Page page_of(const Check& check) {
  Page page{.command = "check",
            .subject = check.subject + " against " + check.model,
            .verdict = check.verdict};
  page.figures = {{std::to_string(check.regions.size()), "regions"},
                  {fmt::format("{} ULP", check.max_ulp), "allowed in each"}};
  page.notes = check.notes;
  page.notes.insert(page.notes.begin(), sentence_of(check.scope));
  page.notes.emplace_back(
      "Local error is with the same inputs to a region on both sides. Drift is with each side on "
      "its own earlier "
      "results, and is never a finding by itself.");
  for (const Finding& finding : check.findings) page.findings.push_back(shown(finding));

  page.row_kind = "region";
  page.columns = {"operators",          "bound, ULP",  "local, ULP",
                  "local, % differing", "local, mean", "drift, ULP",
                  "drift, % differing", "drift, mean", "cause"};
  for (const CheckedRegion& region : check.regions) {
    std::vector<Page::Cell> cells{list_cell(region.operators), number_cell(region.bound_ulp)};
    add_error_cells(region.local, cells);
    add_error_cells(region.drift, cells);
    cells.push_back({region.cause});
    page.rows.push_back({region.output, region.verdict, std::move(cells), region.reason});
  }
  const auto columns = [&](const std::string& first, const std::string& second) {
    return std::vector{series_of_column(page, first), series_of_column(page, second)};
  };
  page.plots = {
      {"Largest local error and accumulated drift, in ULP", columns("local, ULP", "drift, ULP"),
       check.max_ulp, true},
      {"Elements that differ, in percent", columns("local, % differing", "drift, % differing")},
      {"Proved bound by region, in ULP", {series_of_column(page, "bound, ULP")}, check.max_ulp}};
  return page;
}

}  // namespace exactq::reports
