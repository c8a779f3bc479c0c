#include "driver/run.hpp"

#include <fmt/core.h>
#include <tbb/task_arena.h>

#include <algorithm>
#include <cctype>
#include <chrono>
#include <set>

#include "driver/program.hpp"
#include "graph/files.hpp"

namespace exactq {
namespace {

using Clock = std::chrono::steady_clock;

double milliseconds_since(Clock::time_point start) {
  return std::chrono::duration<double, std::milli>(Clock::now() - start).count();
}

bool is_given(const InputFacts& input) { return bool{input.value}; }

// Calls `use` on the user's inputs, with any that are missing made up.
void with_inputs(const Model& model, const InputOptions& options,
                 const std::function<void(const std::vector<Tensor>&)>& use) {
  const std::vector<InputFacts> given = read_inputs(model, options);
  const bool is_complete = std::ranges::all_of(given, is_given);
  with_valid_inputs(is_complete ? Graph() : Program(model, given).graph(), given, options.seed,
                    use);
}

// Hands out file names that differ even where case does not count.
class TensorFolder {
 public:
  explicit TensorFolder(const RunOptions& options) : options_(options) {
    std::filesystem::create_directories(options.output_directory);
  }

  void save(const std::string& stem, const std::string& name, const Tensor& tensor) {
    std::string unique = stem;
    for (int repeat = 2; !taken_.insert(lowercase(unique)).second; ++repeat)
      unique = fmt::format("{}~{}", stem, repeat);
    save_tensor(tensor, name, options_.output_directory / (unique + "." + options_.format));
  }

 private:
  static std::string lowercase(std::string text) {
    for (char& letter : text)
      letter = static_cast<char>(std::tolower(static_cast<unsigned char>(letter)));
    return text;
  }

  const RunOptions& options_;
  std::set<std::string> taken_;
};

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

Execution run_to_files(Model model, const RunOptions& options) {
  Session session(std::move(model), options.session);
  std::vector<Tensor> inputs;
  std::vector<Tensor> outputs;
  with_inputs(session.model(), options.inputs, [&](const std::vector<Tensor>& tried) {
    outputs = session.run(tried);
    inputs = tried;
  });
  Execution execution = session.execution();

  TensorFolder folder(options);
  for (size_t i = 0; i < outputs.size(); ++i) {
    folder.save(fmt::format("output_{}", i), session.model().outputs[i].name, outputs[i]);
  }
  if (options.all_tensors) {
    for (const auto& [name, tensor] : session.run_keeping_all(inputs))
      folder.save(file_stem_for(name), name, tensor);
  }
  return execution;
}

Timing bench(Model model, const BenchOptions& options) {
  constexpr size_t kFewestRuns = 3;
  constexpr size_t kMostRuns = 1'000'000;
  Session session(std::move(model), options.session);
  Timing timing{.threads = tbb::this_task_arena::max_concurrency()};
  std::vector<Tensor> inputs;
  with_inputs(session.model(), options.inputs, [&](const std::vector<Tensor>& tried) {
    const Clock::time_point start = Clock::now();
    session.run(tried);
    timing.first_run_ms = milliseconds_since(start);
    inputs = tried;
  });

  std::vector<double> times;
  const Clock::time_point first = Clock::now();
  while (times.size() < kFewestRuns ||
         (times.size() < kMostRuns && milliseconds_since(first) < 1000 * options.seconds)) {
    const Clock::time_point start = Clock::now();
    session.run(inputs);
    times.push_back(milliseconds_since(start));
  }
  std::ranges::sort(times);
  timing.execution = session.execution();
  timing.runs = std::ssize(times);
  timing.min_ms = times.front();
  timing.median_ms = times[times.size() / 2];
  timing.p90_ms = times[times.size() * 9 / 10];
  return timing;
}

}  // namespace exactq
