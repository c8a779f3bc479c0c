#include "driver/size_names.hpp"

#include <algorithm>
#include <cctype>
#include <charconv>
#include <functional>

#include "graph/limits.hpp"

namespace exactq {
namespace {

using Number = std::optional<int64_t>;
using Lookup = std::function<Number(const std::string&)>;

// The place of the last of these operators that is outside all brackets, or 0.
size_t last_operator(std::string_view text, std::string_view operators) {
  int depth = 0;
  for (size_t i = text.size(); i-- > 0;) {
    depth += int{text[i] == ')'} - int{text[i] == '('};
    if (depth == 0 && operators.find(text[i]) != std::string_view::npos) return i;
  }
  return 0;
}

Number combined(Number a, char operation, Number b) {
  if (!a || !b || std::max(std::abs(*a), std::abs(*b)) > limits::kElements) return std::nullopt;
  if (operation == '/') return *b > 0 ? Number(*a / *b) : std::nullopt;
  return operation == '*' ? *a * *b : operation == '+' ? *a + *b : *a - *b;
}

// Whole numbers, symbols, brackets, floor(), and the operators + - * / //.
Number evaluate(std::string_view text, const Lookup& symbol) {
  while (text.starts_with(' ')) text.remove_prefix(1);
  while (text.ends_with(' ')) text.remove_suffix(1);
  for (const std::string_view operators : {"+-", "*/"}) {
    const size_t place = last_operator(text, operators);
    if (place == 0) continue;
    const bool is_double = text.substr(place - 1, 2) == "//";
    const Number left = evaluate(text.substr(0, place - size_t{is_double}), symbol);
    return combined(left, text[place], evaluate(text.substr(place + 1), symbol));
  }
  if (text.starts_with("floor(")) text.remove_prefix(text.find('('));
  if (text.starts_with('(') && text.ends_with(')'))
    return evaluate(text.substr(1, text.size() - 2), symbol);
  const auto is_in_word = [](unsigned char c) { return std::isalnum(c) != 0 || c == '_'; };
  if (text.empty() || !std::ranges::all_of(text, is_in_word)) return std::nullopt;
  int64_t number = 0;
  const auto [stop, error] = std::from_chars(text.begin(), text.end(), number);
  return error == std::errc() && stop == text.end() ? number : symbol(std::string(text));
}

}  // namespace

bool has_symbolic_size(const Port& port) {
  return port.shape && std::ranges::any_of(*port.shape, [](const Dimension& size) {
           return std::holds_alternative<std::string>(size);
         });
}

SizeNames::SizeNames(const Model& model) {
  constexpr size_t kLongestFormula = 200;
  for (const Port& port : model.inputs) {
    for (size_t axis = 0; port.shape && axis < port.shape->size(); ++axis) {
      if (const std::optional<std::string> name = size_name(port, axis)) all_.insert(*name);
    }
  }
  for (const std::string& name : all_) {
    if (name.size() > kLongestFormula) continue;
    // A name such as batch-size is no difference.
    const bool may_be_a_word = name.find_first_of("-/") != std::string::npos;
    std::vector<std::string> symbols;
    const auto note = [&](const std::string& symbol) -> Number {
      if (symbol == name || (may_be_a_word && !all_.contains(symbol))) return std::nullopt;
      if (std::ranges::count(symbols, symbol) == 0) symbols.push_back(symbol);
      return 1;
    };
    if (evaluate(name, note) && !symbols.empty()) formulas_[name] = symbols;
  }
  for (const auto& [name, symbols] : formulas_) all_.insert(symbols.begin(), symbols.end());
}

std::vector<std::string> SizeNames::symbols_in(const std::string& name) const {
  return formulas_.contains(name) ? formulas_.at(name) : std::vector{name};
}

Number SizeNames::value_of(const std::string& name, const Sizes& sizes) const {
  const auto given = [&](const std::string& symbol) {
    return sizes.contains(symbol) ? Number(sizes.at(symbol)) : std::nullopt;
  };
  if (sizes.contains(name) || !formulas_.contains(name)) return given(name);
  const Number value = evaluate(name, given);
  return value >= 0 ? value : std::nullopt;
}

void SizeNames::solve(Sizes& sizes) const {
  for (const auto& [name, symbols] : formulas_) {
    std::vector<std::string> unknown = symbols;
    std::erase_if(unknown, [&](const std::string& symbol) { return sizes.contains(symbol); });
    if (!sizes.contains(name) || unknown.empty()) continue;
    Sizes trial = sizes;
    const int64_t wanted = trial.extract(name).mapped();
    // Of several unknowns the first takes the larger part, as a cache does of a sequence.
    for (const std::string& symbol : unknown) trial[symbol] = wanted < 4 ? 1 : 2;
    int64_t& size = trial[unknown[0]] = 0;
    for (int64_t step = (limits::kElements + 1) / 2; step > 0; step /= 2) {
      size += step;
      const Number value = value_of(name, trial);
      if (!value || *value > wanted) size -= step;
    }
    if (value_of(name, trial) == wanted) sizes.merge(trial);
  }
}

}  // namespace exactq
