#include "fuzz/verdicts/verdicts.hpp"

#include <fmt/format.h>
#include <gtest/gtest.h>

#include <array>
#include <cstdlib>
#include <map>
#include <mutex>

#include "driver/threads.hpp"
#include "fuzz/explain.hpp"

namespace exactq::fuzz::verdicts {
namespace {

int64_t setting(const char* name, int64_t otherwise) {
  const char* text = std::getenv(name);
  return text == nullptr ? otherwise : std::stoll(text);
}

constexpr std::array kVerdicts{"proved", "tested", "refuted", "undecided"};

TEST(Verdicts, NoneIsFalse) {
  constexpr int64_t kUsualModels = 400;
  const int64_t models = setting("EXACTQ_VERDICT_MODELS", kUsualModels);
  const int64_t first = setting("EXACTQ_VERDICT_FIRST", 0);
  std::map<std::string_view, std::array<int64_t, kVerdicts.size()>> counts;
  std::mutex mutex;
  for_each_index(models, [&](size_t i) {
    const uint64_t number = first + i;
    Choices choose(seed_of(0, number));
    std::optional<Subject> subject;
    Outcomes outcomes;
    with_threads(1, [&] {
      subject = Subject::generate(choose);
      if (subject) outcomes = question_all(*subject, choose);
    });
    const std::scoped_lock lock(mutex);
    for (const auto& [command, verdict, falsehood] : outcomes) {
      ++counts[command][static_cast<size_t>(verdict)];
      if (falsehood.empty()) continue;
      ADD_FAILURE() << fmt::format("model {}: {} says {}, but {}\nThe model:\n{}", number, command,
                                   kVerdicts[static_cast<size_t>(verdict)], falsehood,
                                   fmt::join(listing_of(subject->sample()), "\n"));
    }
  });

  for (const auto& [command, count] : counts) {
    fmt::print("{:8} {} proved, {} tested, {} refuted, {} undecided\n", command, count[0], count[1],
               count[2], count[3]);
  }
  // A command that never decided would never be false.
  if (models < kUsualModels) return;
  const auto share = [&](std::string_view command, Verdict verdict) {
    return static_cast<double>(counts[command][static_cast<size_t>(verdict)]) /
           static_cast<double>(models);
  };
  EXPECT_GT(share("check", Verdict::Proved), 0.4);
  EXPECT_GT(share("check", Verdict::Refuted), 0.3);
  EXPECT_GT(share("rewrite", Verdict::Proved), 0.3);
  EXPECT_GT(share("audit", Verdict::Proved), 0.05);
  EXPECT_GT(share("audit", Verdict::Refuted), 0.005);
  EXPECT_GT(share("fix", Verdict::Proved), 0.005);
  for (const char* command : {"runtime", "dump"}) {
    EXPECT_GT(share(command, Verdict::Tested), 0.15);
    EXPECT_GT(share(command, Verdict::Refuted), 0.15);
  }
}

}  // namespace
}  // namespace exactq::fuzz::verdicts
