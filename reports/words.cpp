#include "reports/words.hpp"

#include <fmt/format.h>

#include <array>

namespace exactq::reports {

std::string_view name_of(Verdict verdict) {
  constexpr std::array<std::string_view, 4> kNames{"proved", "tested", "refuted", "undecided"};
  return kNames[static_cast<size_t>(verdict)];
}

std::string_view name_of(AuditFinding::Kind kind) {
  constexpr std::array<std::string_view, 6> kNames{"bias-passed-through", "bias-folded",
                                                   "bias-too-large",      "overflow",
                                                   "pair-saturation",     "arithmetic"};
  return kNames[kind];
}

std::string_view name_of(CaseResult::Outcome outcome) {
  constexpr std::array<std::string_view, 4> kNames{"passed", "undecided", "invalid", "failed"};
  return kNames[outcome];
}

std::string counted(int64_t count, std::string_view noun) {
  return fmt::format("{} {}{}", count, noun, count == 1 ? "" : "s");
}

std::string at_sizes(const Sizes& sizes) {
  std::string text;
  for (const auto& [name, size] : sizes)
    text += fmt::format(", {}{}={}", text.empty() ? "at " : "", name, size);
  return text;
}

std::string sentence_of(const Scope& scope) {
  std::string text = fmt::format("Judged {} of {}", scope.judged, counted(scope.regions, "region"));
  text += scope.holds_at_every_size && !scope.sizes.empty()
              ? ", for every size, and run" + at_sizes(scope.sizes).substr(1)
              : at_sizes(scope.sizes);
  if (!scope.run_time_values.empty()) {
    text += fmt::format(", for the values used here of {} at run time",
                        counted(std::ssize(scope.run_time_values), "parameter"));
  }
  return text + ".";
}

std::string sentence_on_float_nodes(const std::vector<std::string>& labels) {
  const auto shown = std::min<int64_t>(std::ssize(labels), 5);
  return fmt::format("Outside those regions, float arithmetic stays in {}: {}{}.",
                     counted(std::ssize(labels), "node"),
                     fmt::join(labels.begin(), labels.begin() + shown, ", "),
                     shown < std::ssize(labels) ? " and others" : "");
}

std::string printable(std::string_view text) {
  std::string result;
  for (size_t i = 0; i < text.size(); ++i) {
    const auto byte = static_cast<unsigned char>(text[i]);
    // U+0080 to U+009F are controls too.
    const bool starts_c1 = byte == 0xC2 && i + 1 < text.size() && (text[i + 1] & 0xE0) == 0x80;
    // XML does not admit U+FFFE and U+FFFF.
    if (text.substr(i, 3) == "\xEF\xBF\xBE" || text.substr(i, 3) == "\xEF\xBF\xBF") {
      result += "\uFFFD";
      i += 2;
    } else if (starts_c1) {
      result += fmt::format("\\u{:04x}", static_cast<unsigned char>(text[++i]));
    } else if (byte < 0x20 || byte == 0x7F) {
      result += fmt::format("\\x{:02x}", byte);
    } else {
      result += text[i];
    }
  }
  return result;
}

}  // namespace exactq::reports
