#include "fuzz/verdicts/verdicts.hpp"

#include <algorithm>

#include "graph/error.hpp"

namespace exactq::fuzz::verdicts {

Outcomes question_all(Subject& subject, Choices& choose) {
  std::vector questions{question_rewrite, question_fix};
  // The truth about a model is worth using again, unless each question fills tables of 2^16 codes.
  const bool is_wide = std::ranges::any_of(subject.own().graph.values, [](const Value& value) {
    return bit_width(value.type) == 16 && !value.constant;
  });
  for (int round = is_wide ? 1 : 3; round > 0; --round) {
    questions.insert(questions.end(), {question_check, question_check, question_audit,
                                       question_runtime, question_dump});
  }
  Outcomes outcomes;
  for (const auto question : questions) {
    try {
      question(subject, choose, outcomes);
    } catch (const Error&) {
      continue;  // A refusal, as of a mutant that is no valid model, is no verdict.
    } catch (const std::exception& error) {
      outcomes.push_back({"exception", Verdict::Undecided, error.what()});
    }
  }
  return outcomes;
}

}  // namespace exactq::fuzz::verdicts
