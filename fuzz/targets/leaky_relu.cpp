#include "fuzz/generators/generate.hpp"
#include "fuzz/targets/target.hpp"

// LeakyRelu between any two sets of parameters.
void exactq::fuzz::test_one_input(std::span<const uint8_t> bytes) {
  Choices choose(bytes);
  require_exact(generate_leaky_relu(choose, choose_habits(choose)));
}
