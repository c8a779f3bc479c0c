#include "driver/diagnosis.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <bit>
#include <map>
#include <optional>

#include "graph/error.hpp"
#include "graph/ulp.hpp"
#include "oracle/ops/quantize.hpp"
#include "prover/arithmetic/compute.hpp"

namespace exactq {
namespace {

// Of some thirty theories, each must then fit by chance less than once in a thousand times.
constexpr int64_t kBitsOfEvidence = 10;

// How much it says that a theory meets `foreign` to within `slack`. A step up or down is one bit,
// and so is a code that saturates; a longer distance is more.
int64_t bits_of_evidence(const Tensor& exact, const Tensor& foreign, int64_t slack) {
  constexpr int64_t kMostForOne = 4;
  int64_t bits = 0;
  for (int64_t i = 0; i < exact.size() && bits < kBitsOfEvidence; ++i) {
    const auto distance = static_cast<uint64_t>(std::abs(ulp_distance(exact, foreign, i)));
    const int64_t own = std::bit_width(distance / (slack + 1));
    const bool saturates =
        is_integer(foreign.type()) && (foreign.integer_at(i) == range_of(foreign.type()).low ||
                                       foreign.integer_at(i) == range_of(foreign.type()).high);
    bits += std::min(own, saturates ? 1 : kMostForOne);
  }
  return bits;
}

// The largest distance from `foreign` of the region's output under a mistake or an arithmetic.
std::optional<int64_t> distance_under(const auto& theory, const Graph& graph, const Region& region,
                                      const Tensors& tensors, const Tensor& foreign) {
  try {
    const Tensor output = prover::compute(graph, region, tensors, theory).output;
    if (output) return difference_between(output, foreign).max_ulp;
  } catch (const Error&) {
    return std::nullopt;  // A theory under which these inputs have no result explains nothing.
  }
  return std::nullopt;
}

struct Lean {
  std::string_view direction;
  std::string_view example;
  prover::Mistake mistake;
  bool is_from_zero;
  int sign;
};

constexpr std::array kLeans{
    Lean{"lower", "results are rounded down", prover::Mistake::RoundedDown, false, -1},
    Lean{"higher", "results are rounded up", prover::Mistake::TiesUpward, false, 1},
    Lean{"toward zero", "results are truncated", prover::Mistake::Truncated, true, -1},
    Lean{"away from zero", "ties are rounded so", prover::Mistake::TiesAwayFromZero, true, 1}};

// The number of elements that differ in each of these ways.
std::array<int64_t, kLeans.size()> count_leans(const oracle::Site& site, const Tensor& exact,
                                               const Tensor& foreign) {
  std::optional<oracle::Parameters> grid;
  if (const auto* quantize = site.as<op::Quantize>()) grid.emplace(site, quantize->granularity);
  std::array<int64_t, kLeans.size()> counts{};
  for (int64_t i = 0; i < exact.size(); ++i) {
    const int64_t distance = ulp_distance(exact, foreign, i);
    if (distance == 0) continue;
    const double middle = exact.real_at(i) / 2 + foreign.real_at(i) / 2;
    const bool is_negative = middle < (grid ? grid->of(i).zero_point : 0);
    for (size_t k = 0; k < kLeans.size(); ++k) {
      const bool rises = (distance > 0) != (kLeans[k].is_from_zero && is_negative);
      counts[k] += rises == (kLeans[k].sign > 0) ? 1 : 0;
    }
  }
  return counts;
}

}  // namespace

ObservedError observed_error(const Tensor& exact, const Tensor& foreign) {
  const Difference difference = difference_between(exact, foreign);
  return {exact.size(), difference.count, difference.max_ulp, difference.mean_signed_ulp};
}

std::string name_cause(const Graph& graph, const Region& region, const Tensors& tensors,
                       const Tensor& exact, const Tensor& foreign) {
  if (bits_of_evidence(exact, foreign, 0) < kBitsOfEvidence) return "";
  const bool may_be_near = bits_of_evidence(exact, foreign, 1) >= kBitsOfEvidence;
  std::string nearly;
  for (const prover::KnownMistake& known : prover::known_mistakes()) {
    const std::optional<int64_t> distance =
        distance_under(known.mistake, graph, region, tensors, foreign);
    if (distance == 0) return fmt::format("{}: {}", known.name, known.description);
    if (distance == 1 && may_be_near && nearly.empty())
      nearly = fmt::format("{}, to within 1 ULP: {}", known.name, known.description);
  }
  std::vector<std::string> matches;
  for (const prover::Arithmetic& arithmetic : prover::named_arithmetics()) {
    if (!arithmetic.is_exact() && distance_under(arithmetic, graph, region, tensors, foreign) == 0)
      matches.push_back(arithmetic.name);
  }
  return matches.empty() ? nearly : fmt::format("matches {}", fmt::join(matches, ", "));
}

std::string name_lean(const Graph& graph, const Region& region, const Tensors& tensors,
                      const Tensor& exact, const Tensor& foreign) {
  const Node& last = graph.producer(region.output);
  // The last bit of a computed float32 leans with every reciprocal and polynomial.
  if (is_float(exact.type()) && bit_width(exact.type()) > 16 && !is_any_of<op::Cast>(last.op))
    return "";
  const int64_t differing = difference_between(exact, foreign).count;
  if (differing < kBitsOfEvidence || differing * 20 < exact.size()) return "";
  const auto counts = count_leans({graph, tensors, last}, exact, foreign);
  std::vector<std::string> mistakes;
  std::vector<std::string> leans;
  for (size_t k = 0; k < kLeans.size(); ++k) {
    // Each exception costs as much evidence as several elements give.
    if (counts[k] - 5 * (differing - counts[k]) < kBitsOfEvidence) continue;
    const Lean& lean = kLeans[k];
    leans.push_back(fmt::format("{} are {}, as when {}", counts[k], lean.direction, lean.example));
    if (distance_under(lean.mistake, graph, region, tensors, foreign) != 0) continue;
    const auto known =
        std::ranges::find(prover::known_mistakes(), lean.mistake, &prover::KnownMistake::mistake);
    mistakes.push_back(fmt::format("{}: {}", known->name, known->description));
  }
  if (!mistakes.empty()) return fmt::format("{}", fmt::join(mistakes, "; or "));
  if (leans.empty()) return "";
  return fmt::format("systematic: of the {} that differ, {}", differing, fmt::join(leans, "; "));
}

void sort_worst_first(std::vector<Finding>& findings) {
  std::multimap<std::pair<Finding::Kind, int64_t>, Finding, std::greater<>> sorted;
  for (const Finding& finding : findings)
    sorted.emplace(std::pair(finding.kind, finding.error ? finding.error->max_ulp : 0), finding);
  findings.clear();
  for (auto& [gravity, finding] : sorted) findings.push_back(std::move(finding));
}

}  // namespace exactq
