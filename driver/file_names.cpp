#include "driver/file_names.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cctype>

namespace exactq {
namespace {

std::string lowercase(std::string text) {
  for (char& letter : text)
    letter = static_cast<char>(std::tolower(static_cast<unsigned char>(letter)));
  return text;
}

}  // namespace

std::string file_stem_for(const std::string& name) {
  constexpr size_t kLongestStem = 200;
  size_t start = name.size() - std::min(name.size(), kLongestStem);
  while (start > 0 && start < name.size() && (name[start] & 0xC0) == 0x80)
    ++start;  // Inside a UTF-8 character.
  std::string stem = name.substr(start);
  for (char& letter : stem) {
    const auto byte = static_cast<unsigned char>(letter);
    if (byte < 0x80 && std::isalnum(byte) == 0 && letter != '.' && letter != '-') letter = '_';
  }
  if (stem.empty() || stem[0] == '.' || stem[0] == '-') stem.insert(0, "_");
  return stem;
}

std::string UniqueStems::take(const std::string& wanted) {
  std::string stem = wanted;
  for (int repeat = 2; !taken_.insert(lowercase(stem)).second; ++repeat)
    stem = fmt::format("{}~{}", wanted, repeat);
  return stem;
}

}  // namespace exactq
