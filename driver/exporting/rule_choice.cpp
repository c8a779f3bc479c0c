#include "driver/exporting/rule_choice.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cctype>
#include <sstream>

#include "graph/error.hpp"
#include "graph/resolve.hpp"

namespace exactq {
namespace {

std::string rule_named(const std::string& name) {
  const auto same_letter = [](unsigned char a, unsigned char b) {
    return std::tolower(a) == std::tolower(b);
  };
  std::set<std::string_view> rules;
  for (const SupportedOperator& each : supported_operators()) {
    if (std::ranges::equal(each.op_type, name, same_letter)) return std::string(each.op_type);
    rules.insert(each.op_type);
  }
  throw BadInput("there is no rule named \"{}\"; the rules are: {}", name, fmt::join(rules, ", "));
}

std::set<std::string> rules_named(const std::vector<std::string>& lists) {
  std::set<std::string> rules;
  for (const std::string& list : lists) {
    std::istringstream names(list + ',');
    for (std::string name; std::getline(names, name, ',');) rules.insert(rule_named(name));
  }
  return rules;
}

}  // namespace

RuleChoice::RuleChoice(const std::vector<std::string>& only, const std::vector<std::string>& skip)
    : only_(rules_named(only)), skip_(rules_named(skip)) {}

std::optional<std::string> RuleChoice::objection(const std::vector<std::string>& operators) const {
  for (const std::string& rule : operators) {
    if (skip_.contains(rule)) return fmt::format("--skip has the rule {}", rule);
    if (!only_.empty() && !only_.contains(rule))
      return fmt::format("--only lacks the rule {}", rule);
  }
  return std::nullopt;
}

}  // namespace exactq
