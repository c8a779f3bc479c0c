#include <fmt/format.h>

#include <algorithm>
#include <utility>

#include "reports/text.hpp"
#include "reports/words.hpp"

namespace exactq::reports {
namespace {

constexpr size_t kLineWidth = 100;

// The most frequent first, wrapped.
std::string tally_lines(std::string_view title, const Tally& tally) {
  std::vector<std::pair<std::string, int64_t>> entries(tally.begin(), tally.end());
  std::ranges::sort(entries, {},
                    [](const auto& entry) { return std::pair(-entry.second, entry.first); });
  std::string text;
  std::string row = fmt::format("  {} ({}):", title, entries.size());
  for (size_t i = 0; i < entries.size(); ++i) {
    const std::string item = fmt::format(" {} {}{}", entries[i].first, entries[i].second,
                                         i + 1 < entries.size() ? ";" : "");
    if (row.size() + item.size() > kLineWidth) text += line("{}", std::exchange(row, "   "));
    row += item;
  }
  return entries.empty() ? "" : text + line("{}", row);
}

std::string finding_lines(const SavedFinding& finding) {
  std::string text;
  for (const std::string& detail : finding.detail) text += line("  {}", detail);
  return text + line("  replay: {}", finding.replay);
}

}  // namespace

std::string to_text(const Fuzzing& fuzzing) {
  const Reach& reach = fuzzing.reach;
  std::string text =
      "Reached:\n" + tally_lines("operators", reach.operators) + tally_lines("types", reach.types) +
      tally_lines("axes", reach.axes) + tally_lines("bias forms", reach.bias_forms) +
      tally_lines("lowering methods", reach.methods) + tally_lines("refusals", reach.refusals);
  text += line("  {} solved; {:.1f}% of codes saturated; {:.1f}% of results constant.",
               counted(reach.ties, "near tie"), 100 * ratio(reach.saturated_codes, reach.codes),
               100 * ratio(reach.constant_outputs, reach.outputs));
  text += line("  {:.1f}% of graphs had their plans proved; {:.1f}% had inputs with no meaning.",
               100 * fuzzing.per_graph(reach.proved_graphs),
               100 * fuzzing.per_graph(reach.meaningless_graphs));
  if (reach.undecided_graphs > 0)
    text += line("  The oracle reached its limit of work on {}.",
                 counted(reach.undecided_graphs, "graph"));
  if (reach.unsupported_graphs > 0) {
    text += line(
        "  {:.1f}% held something that the runtime does not support, or that ONNX or rounding "
        "leaves open.",
        100 * fuzzing.per_graph(reach.unsupported_graphs));
  }
  for (const Fuzzing::Group& group : fuzzing.findings) {
    if (group.is_known) {
      text += line("known: {} ({})", group.finding.cause, counted(group.count, "time"));
      continue;
    }
    text += line("{} ({}; graph {} shrunk to {})", group.finding.cause,
                 counted(group.count, "time"), group.graph, counted(group.finding.nodes, "node")) +
            finding_lines(group.finding);
  }
  text += line("{}: {} in {} of seed {}, on {}{}", name_of(fuzzing.verdict()),
               counted(std::ssize(fuzzing.findings), "finding"), counted(fuzzing.graphs, "graph"),
               fuzzing.seed, fmt::join(fuzzing.engines, ", "),
               fuzzing.interrupted ? " (interrupted)" : "");
  if (fuzzing.graphs <= reach.unjudged_graphs()) text += line("  No graph was judged in full.");
  return text +
         line("  {:.0f} a second for {:.1f} s on {}; on average {:.1f} nodes and {:.0f} elements.",
              fuzzing.rate(), fuzzing.seconds, counted(fuzzing.threads, "thread"),
              fuzzing.per_graph(reach.nodes), fuzzing.per_graph(reach.elements));
}

std::string to_text(const Shrinking& shrinking) {
  if (shrinking.verdict() == Verdict::Undecided) {
    return line("undecided: {} was not judged in full, as where a runtime does not support it",
                shrinking.source);
  }
  if (!shrinking.finding)
    return line("tested: {} shows no fault, so there is nothing to shrink", shrinking.source);
  const SavedFinding& finding = *shrinking.finding;
  std::string text = line("shrunk {} from {} to {}:", shrinking.source,
                          counted(shrinking.nodes_before, "node"), finding.nodes);
  for (const std::string& entry : finding.listing) text += line("  {}", entry);
  return text + line("{}", finding.cause) + finding_lines(finding);
}

}  // namespace exactq::reports
