#include "fuzz/generators/generate.hpp"
#include "fuzz/targets/target.hpp"

// Whole graphs over every operator.
void exactq::fuzz::test_one_input(std::span<const uint8_t> bytes) {
  Choices choose(bytes);
  require_exact(generate(choose));
}
