#include "fuzz/shrink.hpp"

#include <cmath>
#include <tuple>

#include "fuzz/edits.hpp"
#include "fuzz/reductions/reductions.hpp"
#include "graph/interruption.hpp"

namespace exactq::fuzz {
namespace {

double complexity_of(double value) {
  if (value == 0) return 0;
  if (!std::isfinite(value)) return 1000;
  int exponent = 0;
  int bits = 0;
  for (double rest = std::frexp(value, &exponent); rest != 0; ++bits)
    rest = 2 * rest - std::trunc(2 * rest);
  return bits + std::abs(exponent - 1) + (value < 0 ? 0.5 : 0);
}

// Falls with every step of the shrinker, which therefore ends.
auto size_of(const Sample& sample) {
  int64_t elements = 0;
  size_t parts = sample.model.outputs.size() + sample.inputs.size();
  double complexity = 0;
  const auto add = [&](const Tensor& tensor) {
    elements += tensor.size();
    parts += tensor.shape().size();
    for (const double value : tensor.reals()) complexity += complexity_of(value);
  };
  for (const Tensor& input : sample.inputs) add(input);
  for (const auto& [name, value] : sample.model.initializers) add(value);
  for (const ModelNode& node : sample.model.nodes)
    parts += node.attributes.size() + node.inputs.size();
  return std::tuple(sample.model.nodes.size(), elements, parts, complexity);
}

}  // namespace

Finding shrink(Finding finding, const Judge& judge) {
  const int64_t most_trials = finding.most_trials;
  int64_t trials = 0;
  Reach ignored;
  auto size = size_of(finding.sample);
  const Attempt attempt = [&](Sample sample) {
    prune(sample);
    for (Port& output : sample.model.outputs) output.shape.reset();
    allow_interruption();
    if (++trials > most_trials || !(size_of(sample) < size)) return false;
    std::optional<Finding> smaller = judge(sample, ignored);
    if (!smaller || smaller->kind != finding.kind || smaller->signature != finding.signature)
      return false;
    // Any invalid model would fail, but not for the same cause.
    if (finding.kind == Finding::Failure && smaller->cause != finding.cause) return false;
    const auto smaller_size = size_of(smaller->sample);
    if (!(smaller_size < size)) return false;
    size = smaller_size;
    finding = std::move(*smaller);
    return true;
  };
  for (auto before = std::optional<decltype(size)>(); size != before && trials <= most_trials;) {
    before = size;
    for (const auto reduce : {reduce_nodes, reduce_shapes, reduce_values})
      reduce(finding.sample, attempt);
  }
  // The judge may have cut the last sample itself, and its words are to be those of the result.
  std::optional<Finding> last = judge(finding.sample, ignored);
  return last && last->kind == finding.kind ? std::move(*last) : std::move(finding);
}

}  // namespace exactq::fuzz
