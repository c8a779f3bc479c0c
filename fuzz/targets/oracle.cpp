#include "oracle/oracle.hpp"

#include <cmath>

#include "driver/describe.hpp"
#include "driver/program.hpp"
#include "fuzz/defined.hpp"
#include "fuzz/generators/generate.hpp"
#include "fuzz/targets/target.hpp"
#include "oracle/float_error/bounds.hpp"

namespace exactq::fuzz {
namespace {

void require_same_in_balls(const Sample& sample, const Graph& graph, const Region& region,
                           const Tensors& exact) {
  const Tensor wide = oracle::evaluate_by(oracle::Path::Wide, graph, region, exact);
  if (const auto difference = describe_difference(exact[region.output], wide)) {
    fail("the oracle's filters disagree: " + *difference, sample);
  }
}

// The exact result is the best that an honest evaluation could give.
void require_within_float_bounds(const Sample& sample, const Graph& graph, ValueId output,
                                 const Tensors& exact) {
  const std::vector<oracle::FloatBounds> bounds =
      oracle::possible_bounds(graph, {output}, exact, {})[0];
  for (int64_t i = 0; i < exact[output].size(); ++i) {
    const double value = exact[output].real_at(i);
    if (!std::isnan(value) && !bounds[i].admits(value)) {
      fail("the float error bound excludes the exact value of " + name_of(graph, output), sample);
    }
  }
}

}  // namespace

void test_one_input(std::span<const uint8_t> bytes) {
  Choices choose(bytes);
  const Sample sample = generate(choose);
  if_defined([&] {
    const Program program(sample.model, sample.inputs);
    const Graph& graph = program.graph();
    const Tensors exact = program.run_oracle_keeping_all(sample.inputs);
    for (const Region& region : program.regions()) {
      require_same_in_balls(sample, graph, region, exact);
    }
    for (const ValueId output : graph.outputs) {
      require_within_float_bounds(sample, graph, output, exact);
    }
  });
}

}  // namespace exactq::fuzz
