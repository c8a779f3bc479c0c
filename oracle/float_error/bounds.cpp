#include "oracle/float_error/bounds.hpp"

#include "oracle/float_error/propagation.hpp"

namespace exactq::oracle {
namespace {

constexpr int kRuns = 4;

// Leaves the sum of squares in `drift`.
void add_run(const Ranges& ranges, const Tensor& exact, std::vector<TypicalError>& errors) {
  for (int64_t i = 0; i < exact.size(); ++i) {
    const double value = exact.real_at(i);
    const Interval x = ranges[i];
    auto& [bounds, drift] = errors[i];
    if (x.is_unknown()) bounds = {x.low, x.high};
    if (std::isnan(bounds.low)) continue;
    bounds = {std::min(bounds.low, x.low), std::max(bounds.high, x.high)};
    const double miss = value - std::min(std::max(value, x.low), x.high);
    if (std::isfinite(miss)) drift += miss * miss;
  }
}

}  // namespace

std::vector<std::vector<FloatBounds>> possible_bounds(const Graph& graph,
                                                      const std::vector<ValueId>& outputs,
                                                      const Tensors& exact, const Leeway& leeway) {
  std::vector<std::vector<FloatBounds>> result;
  for (const Ranges& ranges : Propagation(graph, outputs, exact, leeway, Case::Worst).run()) {
    std::vector<FloatBounds>& bounds = result.emplace_back();
    for (const Interval x : ranges) bounds.push_back({x.low, x.high});
  }
  return result;
}

std::vector<std::vector<TypicalError>> typical_errors(const Graph& graph,
                                                      const std::vector<ValueId>& outputs,
                                                      const Tensors& exact, const Leeway& leeway) {
  const auto tensor = [&](size_t k) -> const Tensor& {
    const Tensor& constant = graph.values[outputs[k]].constant;
    return constant ? constant : exact[outputs[k]];
  };
  std::vector<std::vector<TypicalError>> result(outputs.size());
  for (size_t k = 0; k < outputs.size(); ++k) {
    for (const double value : tensor(k).reals()) result[k].push_back({{value, value}});
  }
  Propagation propagation(graph, outputs, exact, leeway, Case::Typical);
  int runs = 0;
  for (; runs == 0 || (runs < kRuns && propagation.is_random()); ++runs) {
    const std::vector<Ranges> ranges = propagation.run();
    for (size_t k = 0; k < outputs.size(); ++k) add_run(ranges[k], tensor(k), result[k]);
  }
  for (std::vector<TypicalError>& errors : result) {
    for (TypicalError& error : errors) error.drift = std::sqrt(error.drift / runs);
  }
  return result;
}

}  // namespace exactq::oracle
