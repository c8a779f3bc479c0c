#pragma once

#include <optional>
#include <set>
#include <string>
#include <vector>

#include "driver/scope.hpp"
#include "graph/sizes/size.hpp"

namespace exactq {

bool has_symbolic_size(const Port& port);

// The names of a model's symbolic sizes. Each is a symbol, or a formula such as `length + 1`.
class SizeNames {
 public:
  explicit SizeNames(const Model& model);

  // The symbols and the formulas.
  const std::set<std::string>& all() const { return all_; }

  // The name itself, unless it is a formula.
  std::vector<std::string> symbols_in(const std::string& name) const;

  // Nothing if `sizes` lacks both the name and one of its symbols, or if the result is no size.
  std::optional<int64_t> value_of(const std::string& name, const Sizes& sizes) const;

  // Adds values of the symbols that give each formula in `sizes` its value, where there are any.
  void solve(Sizes& sizes) const;

 private:
  std::set<std::string> all_;
  std::map<std::string, std::vector<std::string>> formulas_;  // With their symbols.
};

}  // namespace exactq
