#include "driver/rewrite_results.hpp"
#include "reports/pages/cells.hpp"
#include "reports/words.hpp"

namespace exactq::reports {

Page page_of(const Rewriting& rewriting) {
  const Rewriting::Counts& counts = rewriting.counts;
  Page page{.command = "rewrite",
            .subject = fmt::format("{} for the {} target", rewriting.model, rewriting.target),
            .verdict = rewriting.verdict};
  page.figures = {{std::to_string(counts.exact), "regions proved at 0 ULP"},
                  {std::to_string(counts.within_one), "proved within 1 ULP"},
                  {std::to_string(counts.refused), "not lowered"}};
  page.notes = {sentence_of(rewriting.scope)};
  if (counts.within_one > 0)
    page.notes.emplace_back("A bound of 1 ULP is per region, never end to end.");
  if (!rewriting.float_nodes.empty())
    page.notes.push_back(sentence_on_float_nodes(rewriting.float_nodes));

  page.row_kind = "region";
  page.columns = {"operators", "lowering", "bound, ULP"};
  for (const ExportedRegion& region : rewriting.regions) {
    page.rows.push_back({region.output,
                         region.is_boundary ? std::nullopt : std::optional(region.verdict),
                         {list_cell(region.operators),
                          {region.lowered ? region.method : "none"},
                          number_cell(region.bound_ulp)},
                         region.reason});
  }
  return page;
}

}  // namespace exactq::reports
