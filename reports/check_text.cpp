#include <fmt/format.h>

#include <array>

#include "reports/text.hpp"
#include "reports/words.hpp"

namespace exactq::reports {
namespace {

constexpr std::array<std::string_view, 6> kKinds{"ambiguous", "parameters", "refused",
                                                 "hang",      "crash",      "wrong"};

std::string text_of(const ObservedError& error) {
  return fmt::format("{} of {} differ ({:.3g}%), by up to {} ULP; mean signed error {:+.3g} ULP",
                     error.differing, counted(error.elements, "element"), 100 * error.share(),
                     error.max_ulp, error.mean_signed_ulp);
}

std::string finding_lines(const Finding& finding) {
  std::string text = line("  {}: {}{}{}", kKinds[finding.kind], finding.tensor,
                          finding.tensor.empty() ? "" : ": ", finding.detail);
  if (finding.error) text += line("    {}", text_of(*finding.error));
  if (!finding.cause.empty()) text += line("    cause: {}", finding.cause);
  if (!finding.witness.empty()) text += line("    witness: {}", finding.witness);
  return text;
}

// A refuted region is among the findings, and one that matches needs no line.
std::string region_lines(const CheckedRegion& region) {
  const std::string name =
      region.operators.empty()
          ? region.output
          : fmt::format("{} ({})", region.output, fmt::join(region.operators, ", "));
  const bool differs = region.local && region.local->differing > 0;
  std::string text;
  if (region.verdict == Verdict::Undecided) {
    text = line("  undecided: {}: {}", name, region.reason);
    if (region.local) text += line("    {}", text_of(*region.local));
  } else if (region.verdict != Verdict::Refuted && differs) {
    text = line("  {}: {}: {}", name_of(region.verdict), name, text_of(*region.local));
  }
  if (!text.empty() && !region.cause.empty()) text += line("    cause: {}", region.cause);
  return text;
}

}  // namespace

std::string to_text(const Check& check) {
  std::string text = line("{}: {} against {}", name_of(check.verdict), check.subject, check.model);
  text += line("  {}", sentence_of(check.scope));
  for (const Finding& finding : check.findings) text += finding_lines(finding);
  for (const CheckedRegion& region : check.regions) text += region_lines(region);
  for (const std::string& note : check.notes) text += line("  {}", note);
  return text;
}

}  // namespace exactq::reports
