#include <fmt/format.h>

#include "reports/text.hpp"
#include "reports/words.hpp"

namespace exactq::reports {
namespace {

std::string headline(const Rewriting& rewriting) {
  if (rewriting.verdict != Verdict::Proved) {
    const char* const cause = rewriting.verdict == Verdict::Refuted ? "exactq's own export is wrong"
                              : rewriting.scope.judged == 0
                                  ? "no region could be lowered"
                                  : "--strict wants no float arithmetic left";
    return line("{}: {}: nothing was written, since {}", name_of(rewriting.verdict),
                rewriting.model, cause);
  }
  if (rewriting.output.empty())
    return line("rewrote {} for the {} target", rewriting.model, rewriting.target);
  return line("wrote {} from {}, for the {} target", rewriting.output, rewriting.model,
              rewriting.target);
}

}  // namespace

std::string to_text(const Rewriting& rewriting) {
  const Rewriting::Counts& counts = rewriting.counts;
  const int64_t lowered = counts.exact + counts.within_one;
  std::string text = headline(rewriting) + line("  {}", sentence_of(rewriting.scope));
  text += line("  {} of {} lowered.", lowered, counted(lowered + counts.refused, "region"));
  if (counts.exact > 0)
    text += line("  Proved exact (0 ULP) for all inputs: {}.", counted(counts.exact, "region"));
  if (counts.within_one > 0) {
    text +=
        line("  Proved within 1 ULP for all inputs: {}.", counted(counts.within_one, "region")) +
        line(
            "  That bound is per region, never end to end: a difference can grow in later layers.");
  }
  if (counts.boundaries > 0) {
    text += line("  Where floats enter or leave, Q and DQ stay as they are: {} more.",
                 counts.boundaries);
  }
  for (const std::string& name : rewriting.fixed_inputs)
    text += line("  The input {} decides a shape, so its given value is now a constant.", name);
  for (const ExportedRegion& region : rewriting.regions) {
    if (region.lowered || region.is_boundary) continue;
    text += line("  not lowered: {} ({}): {}", region.output, fmt::join(region.operators, ", "),
                 region.reason);
  }
  if (!rewriting.float_nodes.empty())
    text += line("  {}", sentence_on_float_nodes(rewriting.float_nodes));
  return text;
}

}  // namespace exactq::reports
