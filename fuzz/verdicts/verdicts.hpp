#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "driver/results.hpp"
#include "fuzz/verdicts/subject.hpp"

// The standing test of verdicts: what a command says of a model is held against executions on the
// plain oracle.
namespace exactq::fuzz::verdicts {

struct Outcome {
  std::string_view command;
  Verdict verdict = Verdict::Undecided;
  std::string falsehood;  // What the executions show in its place; empty if it stands.
};
using Outcomes = std::vector<Outcome>;

// Each of these asks a command about the subject, or about something made from it. They throw an
// Error if the command refuses.
void question_check(Subject& subject, Choices& choose, Outcomes& outcomes);
void question_rewrite(Subject& subject, Choices& choose, Outcomes& outcomes);
void question_audit(Subject& subject, Choices& choose, Outcomes& outcomes);
void question_fix(Subject& subject, Choices& choose, Outcomes& outcomes);
void question_runtime(Subject& subject, Choices& choose, Outcomes& outcomes);
void question_dump(Subject& subject, Choices& choose, Outcomes& outcomes);

// All of those. A command that fails in any other way than with an Error is false too.
Outcomes question_all(Subject& subject, Choices& choose);

}  // namespace exactq::fuzz::verdicts
