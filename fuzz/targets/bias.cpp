#include "fuzz/generators/generate.hpp"
#include "fuzz/targets/target.hpp"

// A product with a bias of any form.
void exactq::fuzz::test_one_input(std::span<const uint8_t> bytes) {
  Choices choose(bytes);
  require_exact(generate_bias_folding(choose, choose_habits(choose)));
}
