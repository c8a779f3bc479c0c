#include "fuzz/verdicts/verdicts.hpp"

#include <fmt/format.h>

#include "fuzz/targets/target.hpp"

// No command gives a false verdict.
void exactq::fuzz::test_one_input(std::span<const uint8_t> bytes) {
  Choices choose(bytes);
  std::optional<verdicts::Subject> subject = verdicts::Subject::generate(choose);
  if (!subject) return;
  for (const verdicts::Outcome& outcome : question_all(*subject, choose)) {
    if (!outcome.falsehood.empty())
      fail(fmt::format("{}: {}", outcome.command, outcome.falsehood), subject->sample());
  }
}
