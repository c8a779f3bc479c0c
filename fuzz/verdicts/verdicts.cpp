#include "fuzz/verdicts/verdicts.hpp"

#include "graph/error.hpp"

namespace exactq::fuzz::verdicts {

Outcomes question_all(Subject& subject, Choices& choose) {
  Outcomes outcomes;
  for (const auto question : {question_rewrite, question_check, question_check, question_check,
                              question_audit, question_fix, question_runtime, question_dump}) {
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
