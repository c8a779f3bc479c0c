#include "reports/text.hpp"

#include <fmt/format.h>

#include "reports/words.hpp"

namespace exactq::reports {
namespace {

std::string region_line(std::string_view state, const RegionResult& region) {
  return line("  {}: {} ({}): {}", state, region.output, fmt::join(region.operators, ", "),
              region.reason);
}

std::string unlowered_lines(const std::vector<RegionResult>& regions) {
  std::string text;
  for (const RegionResult& region : regions) {
    if (!region.lowered) text += region_line("not lowered", region);
  }
  return text;
}

std::string oracle_line(const OracleShare& work) {
  if (work.by_oracle == 0)
    return line("  The kernels computed all {} without the oracle.",
                counted(work.elements, "element"));
  return line("  The oracle computed {} of {} ({:.3g}%) for the kernels.", work.by_oracle,
              counted(work.elements, "element"), 100 * work.share());
}

std::string engine_lines(const Execution& execution) {
  if (execution.engine == "oracle") return "";
  return unlowered_lines(execution.regions) + oracle_line(execution.work);
}

std::string proof_lines(const Verification& verification) {
  const Verification::Counts& counts = verification.counts;
  if (verification.regions.empty())
    return line("  The model has no quantized region, so there is nothing to prove.");
  std::string text = line("  {} of {} lowered and proved exact (0 ULP) for all inputs.",
                          counts.proved, counted(std::ssize(verification.regions), "region"));
  if (counts.with_run_time_parameters > 0) {
    text +=
        line("  With parameters that arrive at run time, and proved for the values used here: {}.",
             counted(counts.with_run_time_parameters, "region"));
  }
  for (const RegionResult& region : verification.regions) {
    if (region.lowered && region.verdict != Verdict::Proved)
      text += region_line(name_of(region.verdict), region);
  }
  return text + unlowered_lines(verification.regions);
}

}  // namespace

std::string to_text(const Verification& verification) {
  std::string text = line("{}: {}", name_of(verification.verdict), verification.model) +
                     line("  {}", sentence_of(verification.scope)) + proof_lines(verification);
  if (verification.mismatches.empty()) {
    text += line(
        "  Tested on {}: the kernels equal the oracle bit for bit, on {} input, extremes and {}.",
        fmt::join(verification.isas, ", "), verification.inputs_given ? "your" : "a random",
        counted(verification.ties_solved, "near tie"));
  }
  for (const Mismatch& mismatch : verification.mismatches) {
    text += line("  mismatch: {} on {}: {}", mismatch.tensor, mismatch.engine, mismatch.detail);
  }
  for (const std::string& note : verification.notes) text += line("  {}", note);
  text += oracle_line(verification.work);
  if (verification.counts.table_entries > 0) {
    text += line("  Beforehand, the oracle filled {} table entries.",
                 verification.counts.table_entries);
  }
  if (!verification.findings.empty()) {
    text += line("  Other compilers may get this model wrong; `exactq audit` has {}:",
                 counted(std::ssize(verification.findings), "finding"));
    text += finding_lines(verification.findings);
  }
  return text;
}

std::string to_text(const Execution& execution) {
  return line("ran {} on {}{}", execution.model, execution.engine, at_sizes(execution.sizes)) +
         engine_lines(execution);
}

std::string to_text(const Replay& replay) {
  std::string text;
  for (const CaseResult& each : replay.cases) {
    if (each.outcome == CaseResult::Failed) {
      text += line("failed: {}: {}", each.path, each.detail);
    } else if (each.outcome != CaseResult::Passed) {
      text += line("{}: {}", name_of(each.outcome), each.path);
    }
  }
  text += line("{}: {} of {} passed {} on {}", name_of(replay.verdict), replay.passed,
               counted(std::ssize(replay.cases), "case"),
               replay.bit_for_bit ? "bit for bit" : "within the tolerance",
               fmt::join(replay.engines, ", "));
  return replay.work.elements > 0 ? text + oracle_line(replay.work) : text;
}

std::string to_text(const Timing& timing) {
  const Execution& execution = timing.execution;
  const std::string text =
      line("{:.4g} ms median: {} on {}, {}{}", timing.median_ms, execution.model, execution.engine,
           counted(timing.threads, "thread"), at_sizes(execution.sizes)) +
      line(
          "  Over {}: fastest {:.4g} ms, 90% within {:.4g} ms. The first, with lowering, took "
          "{:.4g} ms.",
          counted(timing.runs, "run"), timing.min_ms, timing.p90_ms, timing.first_run_ms);
  return text + engine_lines(execution);
}

std::string to_text(const std::vector<SupportedOperator>& operators) {
  std::string text;
  for (const auto& [domain, op_type, first, last] : operators) {
    text +=
        line("{}{}{}, opsets {} to {}", domain, domain.empty() ? "" : ".", op_type, first, last);
  }
  return text;
}

}  // namespace exactq::reports
