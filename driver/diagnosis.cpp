#include "driver/diagnosis.hpp"

#include <fmt/format.h>

#include <map>
#include <optional>

#include "graph/error.hpp"
#include "graph/ulp.hpp"
#include "prover/arithmetic/compute.hpp"

namespace exactq {

ObservedError observed_error(const Tensor& exact, const Tensor& foreign) {
  const Difference difference = difference_between(exact, foreign);
  return {exact.size(), difference.count, difference.max_ulp, difference.mean_signed_ulp};
}

std::string name_cause(const Graph& graph, const Region& region, const Tensors& tensors,
                       const Tensor& exact, const Tensor& foreign) {
  const Difference error = difference_between(exact, foreign);
  if (error.count == 0) return "";
  const auto distance_under = [&](const auto& theory) -> std::optional<int64_t> {
    try {
      const Tensor output = prover::compute(graph, region, tensors, theory).output;
      if (output) return difference_between(output, foreign).max_ulp;
    } catch (const Error&) {
      return std::nullopt;  // A theory under which these inputs have no result explains nothing.
    }
    return std::nullopt;
  };

  std::string nearly;
  for (const prover::KnownMistake& known : prover::known_mistakes()) {
    const std::optional<int64_t> distance = distance_under(known.mistake);
    if (distance == 0) return fmt::format("{}: {}", known.name, known.description);
    if (distance == 1 && error.max_ulp > 1 && nearly.empty())
      nearly = fmt::format("{}, to within 1 ULP: {}", known.name, known.description);
  }
  std::vector<std::string> matches;
  for (const prover::Arithmetic& arithmetic : prover::named_arithmetics()) {
    if (!arithmetic.is_exact() && distance_under(arithmetic) == 0)
      matches.push_back(arithmetic.name);
  }
  return matches.empty() ? nearly : fmt::format("matches {}", fmt::join(matches, ", "));
}

void sort_worst_first(std::vector<Finding>& findings) {
  std::multimap<std::pair<Finding::Kind, int64_t>, Finding, std::greater<>> sorted;
  for (const Finding& finding : findings)
    sorted.emplace(std::pair(finding.kind, finding.error ? finding.error->max_ulp : 0), finding);
  findings.clear();
  for (auto& [gravity, finding] : sorted) findings.push_back(std::move(finding));
}

}  // namespace exactq
