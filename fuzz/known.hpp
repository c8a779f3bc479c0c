#pragma once

#include <filesystem>
#include <string>
#include <vector>

namespace exactq::fuzz {

// The causes of findings that are not to fail a campaign. The file has one on each line, where *
// stands for any text and # starts a comment. Case, spaces and punctuation do not count.
class KnownFindings {
 public:
  KnownFindings() = default;
  // Throws BadInput.
  explicit KnownFindings(const std::filesystem::path& file);

  bool contains(const std::string& cause) const;

 private:
  std::vector<std::string> patterns_;
};

}  // namespace exactq::fuzz
