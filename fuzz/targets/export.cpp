#include "fuzz/exports.hpp"
#include "fuzz/generators/generate.hpp"
#include "fuzz/targets/target.hpp"

// Export, reload and compare.
void exactq::fuzz::test_one_input(std::span<const uint8_t> bytes) {
  Choices choose(bytes);
  const Judge judge =
      export_judge(choose.pick({exporter::Target::Exact, exporter::Target::QLinear}));
  require_no_finding(generate(choose), judge);
}
