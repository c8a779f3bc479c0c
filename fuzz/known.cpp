#include "fuzz/known.hpp"

#include <fnmatch.h>

#include <algorithm>
#include <cctype>
#include <sstream>

#include "graph/error.hpp"
#include "graph/files.hpp"

namespace exactq::fuzz {
namespace {

// Causes are ASCII, so anything else is a byte order mark or a space of some kind. Of fnmatch's
// special characters only * is left.
std::string essence_of(std::string_view text) {
  std::string essence;
  for (const unsigned char letter : text.substr(0, text.find('#'))) {
    if (letter < 0x80 && (std::isalnum(letter) != 0 || letter == '*' || letter == ':'))
      essence += static_cast<char>(std::tolower(letter));
  }
  return essence;
}

}  // namespace

KnownFindings::KnownFindings(const std::filesystem::path& file) {
  std::string text = read_file(file);
  if (text.find('\0') != std::string::npos)
    throw BadInput("{} is not UTF-8 text; save it as UTF-8", file.string());
  std::ranges::replace(text, '\r', '\n');
  std::istringstream lines(text);
  for (std::string line; std::getline(lines, line);) {
    if (std::string pattern = essence_of(line); !pattern.empty())
      patterns_.push_back(std::move(pattern));
  }
}

bool KnownFindings::contains(const std::string& cause) const {
  const std::string essence = essence_of(cause);
  return std::ranges::any_of(patterns_, [&](const std::string& pattern) {
    return fnmatch(pattern.c_str(), essence.c_str(), 0) == 0;
  });
}

}  // namespace exactq::fuzz
