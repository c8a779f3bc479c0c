#include <fmt/format.h>

#include <map>

#include "reports/text.hpp"
#include "reports/words.hpp"

namespace exactq::reports {
namespace {

constexpr size_t kMostFindings = 10;
constexpr size_t kMostNames = 3;

// One line for all the regions of one kind that share a reason.
class Gaps {
 public:
  void add(const RegionResult& region) {
    outputs_[{fmt::format("{}", fmt::join(region.operators, ", ")), region.reason}].push_back(
        region.output);
  }

  std::string lines(std::string_view state) const {
    std::string text;
    for (const auto& [kind, outputs] : outputs_) {
      const size_t named = std::min(outputs.size(), kMostNames);
      text += line(
          "  {}: {}{} ({}): {}", state, fmt::join(outputs.begin(), outputs.begin() + named, ", "),
          named < outputs.size() ? fmt::format(" and {} more", outputs.size() - named) : "",
          kind.first, kind.second);
    }
    return text;
  }

 private:
  std::map<std::pair<std::string, std::string>, std::vector<std::string>> outputs_;
};

std::string summary_lines(const Audit& audit) {
  const Audit::Counts& counts = audit.counts;
  if (audit.layers.empty())
    return line("  The model has no quantized {}, so there is nothing to audit.",
                audit.arithmetic.empty() ? "product" : "region");
  const std::string layers = counted(std::ssize(audit.layers), "layer");
  std::string text;
  if (counts.proved > 0) {
    text = line("  {} of {} proved within {} ULP for all inputs, {}.", counts.proved, layers,
                counts.worst_proved_ulp,
                audit.arithmetic.empty() ? "with an int32 bias and accumulator"
                                         : "in the arithmetic " + audit.arithmetic);
  }
  if (counts.proved > 1 && counts.worst_proved_ulp > 0)
    text += line("  That holds for each layer by itself; an error can grow in later layers.");
  if (counts.least_headroom_bits) {
    text += line("  {}, {} with a bias. The fullest accumulator {} {:.1f} bits{}.",
                 counted(counts.products, "product"), counts.biases,
                 *counts.least_headroom_bits < 0 ? "lacks" : "has",
                 std::abs(*counts.least_headroom_bits),
                 *counts.least_headroom_bits < 0 ? "" : " to spare");
  }
  if (counts.with_saturating_pairs > 0 && audit.arithmetic.empty()) {
    text += line("  AVX2's pair sums can saturate in {}; --arithmetic avx2-u8s8 shows the cost.",
                 counted(counts.with_saturating_pairs, "product"));
  }
  return text;
}

std::string layer_lines(const Audit& audit) {
  std::string text;
  Gaps not_known;
  Gaps undecided;
  Gaps not_proved;
  for (const LayerAudit& layer : audit.layers) {
    if (layer.region.verdict == Verdict::Tested) {
      not_proved.add(layer.region);
    } else if (layer.region.verdict == Verdict::Undecided) {
      (layer.region.lowered ? undecided : not_known).add(layer.region);
    }
    if (layer.product && layer.product->bias && layer.product->bias->clipped_channels > 0) {
      text += line("  note: {}: the bias's own Q clips it in {}.", layer.product->node,
                   counted(layer.product->bias->clipped_channels, "channel"));
    }
  }
  return text + undecided.lines("undecided") + not_proved.lines("not proved") +
         not_known.lines("not known");
}

std::string_view state_of(Verdict verdict) {
  return verdict == Verdict::Tested ? "no findings" : name_of(verdict);
}

std::string fix_lines(const AuditFix& fix) {
  std::string text = line("wrote {}{}", fix.path, fix.changes.empty() ? ", with no change" : "");
  for (const AuditFix::Change& change : fix.changes) {
    text += line("  {}: {}; {}.", change.node, change.action,
                 change.moves_ulp
                     ? fmt::format("{} moves by at most {} ULP", change.output, *change.moves_ulp)
                     : fmt::format("the product in {} moves by at most {:.3g}", change.output,
                                   change.moves_sum));
  }
  for (const auto& [node, reason] : fix.not_fixed)
    text += line("  not fixed: {}: {}", node, reason);
  return text + line("  The same audit of the new model: {}.", state_of(fix.verdict));
}

}  // namespace

std::string finding_lines(const std::vector<AuditFinding>& findings) {
  std::string text;
  for (size_t i = 0; i < std::min(findings.size(), kMostFindings); ++i) {
    const AuditFinding& finding = findings[i];
    text += line("  {}: {}", name_of(finding.kind), finding.node);
    for (const std::string& sentence : {finding.problem, finding.cost, finding.remedy})
      text += line("    {}", sentence);
    if (!finding.witness.path.empty()) text += line("    witness: {}", finding.witness.path);
  }
  if (findings.size() > kMostFindings)
    text += line("  And {} more; --json lists all.", findings.size() - kMostFindings);
  return text;
}

std::string to_text(const Audit& audit) {
  const std::string state = audit.findings.empty() ? std::string(state_of(audit.verdict))
                                                   : counted(std::ssize(audit.findings), "finding");
  return line("{}: {}", state, audit.model) + line("  {}", sentence_of(audit.scope)) +
         finding_lines(audit.findings) + summary_lines(audit) + layer_lines(audit) +
         (audit.fix ? fix_lines(*audit.fix) : "");
}

std::string to_text(const Vectors& vectors) {
  LayerVectors total;
  Gaps not_known;
  for (const LayerVectors& layer : vectors.layers) {
    total.data_sets += layer.data_sets;
    total.ties += layer.ties;
    total.saturated += layer.saturated;
    total.not_as_exact += layer.not_as_exact;
    if (!layer.region.lowered) not_known.add(layer.region);
  }
  std::string text =
      line("wrote {}: {} in the arithmetic {}{}", vectors.path, vectors.model, vectors.arithmetic,
           at_sizes(vectors.sizes)) +
      line("  {} for the whole model, and {} for its {}.", counted(vectors.data_sets, "data set"),
           total.data_sets, counted(std::ssize(vectors.layers), "layer")) +
      line("  The layers' outputs have {} solved for, and {}.", counted(total.ties, "tie"),
           counted(total.saturated, "saturated code"));
  if (total.not_as_exact > 0)
    text += line("  Not the exact result: {}.", counted(total.not_as_exact, "element"));
  return text + not_known.lines("exact instead");
}

}  // namespace exactq::reports
