#pragma once

#include <functional>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "driver/fuzz_results.hpp"
#include "fuzz/sample.hpp"

namespace exactq::fuzz {

struct Finding {
  enum Kind : uint8_t {
    Mismatch,  // Of values.
    Meaning,   // One side refuses the inputs, and the other does not.
    Unproved,
    Failure,  // A valid model is rejected, or there is an exception.
  } kind;
  std::string cause;  // Without names and numbers, so that findings of one fault share it.
  std::vector<std::string> detail;
  // Shows the fault on its own inputs. It can differ from the sample that was judged.
  Sample sample;
  // What follows "exactq" in a command that shows the fault, with {0} for the case's folder.
  std::string replay;
  std::map<std::string, std::string> files;  // To save beside the case, by name.
  // In place of `replay`, a call in the caller's language, with {0} for the folder's literal.
  std::string call;

  std::string signature;  // What a smaller sample must show too, to count as the same fault.
  // For shrinking. A count, and not a time, so that the result is reproducible.
  int64_t most_trials = 20000;
};

// Looks for a fault in a sample, and adds what it reached. It may be called from several threads.
using Judge = std::function<std::optional<Finding>(const Sample&, Reach&)>;

struct NamedJudge {
  Judge judge;
  std::vector<std::string> names;  // Of what it judges.
};

// For an exception that a valid model must not cause.
Finding failure(const std::exception& error, const Sample& sample, std::string replay);

// A message without the names and numbers of one model.
std::string generalized(std::string_view message);

}  // namespace exactq::fuzz
