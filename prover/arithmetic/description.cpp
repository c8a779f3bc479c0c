#include <fmt/format.h>
#include <toml++/toml.h>

#include <algorithm>
#include <array>

#include "graph/context.hpp"
#include "graph/files.hpp"
#include "prover/arithmetic/arithmetic.hpp"

// Reads a team's own arithmetic from a TOML file.
namespace exactq::prover {
namespace {

constexpr std::array<std::string_view, 4> kKeys{"name", "multiplier_bits", "accumulator_bits",
                                                "rounding"};
// In the order of Rounding.
constexpr std::array<std::string_view, 6> kRoundings{"ties-to-even", "ties-up", "ties-away",
                                                     "twice",        "floor",   "toward-zero"};

const toml::node& required(const toml::table& table, std::string_view key) {
  if (const toml::node* node = table.get(key)) return *node;
  throw BadInput("the key {} is missing", key);
}

int bits(const toml::table& table, std::string_view key, int least, int most) {
  const toml::node& node = required(table, key);
  const std::optional<int64_t> value = node.value_exact<int64_t>();
  if (value && least <= *value && *value <= most) return static_cast<int>(*value);
  throw BadInput("line {}: {} must be a whole number from {} to {}, with no quotes",
                 node.source().begin.line, key, least, most);
}

Rounding rounding_of(const toml::node& node) {
  const auto found = std::ranges::find(kRoundings, node.value_or(std::string_view()));
  if (found != kRoundings.end()) return static_cast<Rounding>(found - kRoundings.begin());
  throw BadInput("line {}: rounding must be one of \"{}\"", node.source().begin.line,
                 fmt::join(kRoundings, "\", \""));
}

std::string name_of(const toml::table& table, const std::filesystem::path& path) {
  const toml::node* node = table.get("name");
  if (node == nullptr) return path.stem().string();
  if (std::string name = node->value_or(std::string()); !name.empty()) return name;
  throw BadInput("line {}: name must be some text in quotes", node->source().begin.line);
}

toml::table parsed(std::string_view text) {
  // toml++ limits the nesting of values, but takes a stack frame for each part of a dotted key.
  constexpr int kMostDots = 1000;
  if (std::ranges::count(text, '.') > kMostDots)
    throw BadInput("is past the limit of {} dots, and no key of an arithmetic has one", kMostDots);
  try {
    return toml::parse(text);
  } catch (const toml::parse_error& error) {
    throw BadInput("line {}: this is not TOML, where a line reads key = 31 or key = \"text\": {}",
                   error.source().begin.line, error.description());
  }
}

Arithmetic described_by(const toml::table& table, const std::filesystem::path& path) {
  for (const auto& [key, node] : table) {
    if (std::ranges::count(kKeys, key.str()) != 0) continue;
    throw BadInput("line {}: unknown key '{}'; the keys are {}", key.source().begin.line, key.str(),
                   fmt::join(kKeys, ", "));
  }
  const int accumulator_bits = bits(table, "accumulator_bits", 8, Arithmetic::kUnlimited);
  return {.name = name_of(table, path),
          .ratio = Arithmetic::Ratio::Float64,
          .multiplier_bits = bits(table, "multiplier_bits", 1, 32),
          .rounding = rounding_of(required(table, "rounding")),
          .accumulator_bits = accumulator_bits,
          .bias = Arithmetic::Bias::Converted,
          .bias_bits = accumulator_bits};
}

}  // namespace

Arithmetic load_arithmetic(const std::string& name_or_path) {
  for (const Arithmetic& arithmetic : named_arithmetics()) {
    if (arithmetic.name == name_or_path) return arithmetic;
  }
  if (!std::filesystem::exists(name_or_path)) {
    throw BadInput("the arithmetic '{}' is neither a file nor one of {}", name_or_path,
                   arithmetic_names());
  }
  const std::string text = read_file(name_or_path);
  return with_context(name_or_path, [&] { return described_by(parsed(text), name_or_path); });
}

}  // namespace exactq::prover
