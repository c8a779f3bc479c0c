#pragma once

#include <optional>
#include <set>
#include <string>
#include <vector>

namespace exactq {

// The rules that the user has left on. A rule goes by its ONNX operator type, in any case.
class RuleChoice {
 public:
  // Each entry may list several, with commas. Throws BadInput for a name that is no rule's.
  RuleChoice(const std::vector<std::string>& only, const std::vector<std::string>& skip);

  // Why a region of these operators has to stay, if it has to.
  std::optional<std::string> objection(const std::vector<std::string>& operators) const;

 private:
  std::set<std::string> only_;
  std::set<std::string> skip_;
};

}  // namespace exactq
