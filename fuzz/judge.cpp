#include "fuzz/judge.hpp"

#include <algorithm>

namespace exactq::fuzz {

Finding failure(const std::exception& error, const Sample& sample, std::string replay) {
  return {Finding::Failure,
          "exception: " + generalized(error.what()),
          {error.what()},
          sample,
          std::move(replay)};
}

std::string generalized(std::string_view message) {
  std::string result;
  while (!message.empty()) {
    const std::string_view word = message.substr(0, message.find(' '));
    message.remove_prefix(std::min(word.size() + 1, message.size()));
    // As in "conv1 (Conv)", "input 'x'" and "its parameter scale is".
    const bool is_name = message.starts_with('(') || word.find('\'') <= 1 ||
                         (result.ends_with("its parameter") && word != "is");
    const bool is_number =
        word.find_first_of("0123456789") < word.find_first_not_of("[(-+0123456789");
    if (word.empty() || is_name || (is_number && result.ends_with('N'))) continue;
    result.append(result.empty() ? "" : " ").append(is_number ? "N" : word);
  }
  return result;
}

}  // namespace exactq::fuzz
