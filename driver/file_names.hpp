#pragma once

#include <set>
#include <string>

namespace exactq {

// A tensor's name as the stem of a file that stays inside its folder on any system.
std::string file_stem_for(const std::string& name);

// Hands out stems that differ even where case does not count, by adding ~2, ~3 and so on.
class UniqueStems {
 public:
  std::string take(const std::string& wanted);

 private:
  std::set<std::string> taken_;
};

}  // namespace exactq
