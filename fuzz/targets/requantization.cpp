#include "fuzz/generators/generate.hpp"
#include "fuzz/targets/target.hpp"

// A DQ, and a Q with other parameters.
void exactq::fuzz::test_one_input(std::span<const uint8_t> bytes) {
  Choices choose(bytes);
  require_exact(generate_requantization(choose, choose_habits(choose)));
}
