#include "driver/run.hpp"

#include <fmt/core.h>
#include <tbb/task_arena.h>

#include <algorithm>
#include <chrono>
#include <span>

#include "driver/file_names.hpp"
#include "driver/program.hpp"
#include "graph/error.hpp"
#include "graph/files.hpp"

namespace exactq {
namespace {

namespace fs = std::filesystem;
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

std::vector<fs::path> files_read(const Model& model, const RunOptions& options) {
  std::vector<fs::path> files;
  if (fs::exists(options.output_directory) && fs::is_regular_file(model.source))
    files = files_of_model(model.source);
  for (const fs::path& path : options.read) {
    files.push_back(path);
    std::error_code no_folder;
    for (const fs::directory_entry& entry : fs::directory_iterator(path, no_folder)) {
      if (entry.path().filename().string().starts_with("input_")) files.push_back(entry);
    }
  }
  return files;
}

bool hold_like_tensors(const fs::path& a, const fs::path& b) try {
  const Tensor first = load_tensor(a);
  const Tensor second = load_tensor(b);
  return first.type() == second.type() || first.shape() == second.shape();
} catch (const Error&) {
  return false;
}

// The model chooses the names of --all-tensors, so the user may not know of a clash. An earlier run
// has left the outputs, and most of the other files, each with its type or its shape.
void refuse_clashes(const fs::path& draft, const fs::path& folder,
                    const std::vector<std::string>& files, size_t outputs) {
  const auto exists = [&](const std::string& file) { return fs::is_regular_file(folder / file); };
  const auto tensors = std::span(files).subspan(outputs);
  const bool had_all = 2 * std::ranges::count_if(tensors, exists) > std::ssize(tensors);
  for (size_t i = 0; i < files.size(); ++i) {
    if (!exists(files[i]) ||
        (exists(files[0]) &&
         (i < outputs || (had_all && hold_like_tensors(draft / files[i], folder / files[i])))))
      continue;
    throw BadInput("{}: is of no earlier run, so it is never overwritten; name another folder",
                   (folder / files[i]).string());
  }
}

Execution run_into(const fs::path& folder, Session& session, const RunOptions& options) {
  const std::vector<fs::path> read = files_read(session.model(), options);
  // False if the file is an input, and `tensor` is what it holds already.
  const auto may_write = [&](const std::string& name, const Tensor& tensor) {
    const fs::path file = options.output_directory / name;
    std::error_code absent;
    if (std::ranges::none_of(read,
                             [&](const fs::path& x) { return fs::equivalent(x, file, absent); }))
      return true;
    if (tensor && load_tensor(file) == tensor) return false;
    throw BadInput("{}: is being read, and is never overwritten", file.string());
  };
  for (size_t i = 0; i < session.model().outputs.size(); ++i)
    may_write(fmt::format("output_{}.{}", i, options.format), {});

  std::vector<Tensor> inputs;
  std::vector<Tensor> outputs;
  with_inputs(session.model(), options.inputs, [&](const std::vector<Tensor>& tried) {
    outputs = session.run(tried);
    inputs = tried;
  });
  Execution execution = session.execution();

  UniqueStems stems;
  std::vector<std::string> files;
  const auto save = [&](const std::string& stem, const std::string& name, const Tensor& tensor) {
    const std::string file = stems.take(stem) + "." + options.format;
    if (may_write(file, tensor)) save_tensor(tensor, name, folder / files.emplace_back(file));
  };
  for (size_t i = 0; i < outputs.size(); ++i)
    save(fmt::format("output_{}", i), session.model().outputs[i].name, outputs[i]);
  if (options.all_tensors) {
    for (const auto& [name, tensor] : session.run_keeping_all(inputs))
      save(file_stem_for(name), name, tensor);
  }
  refuse_clashes(folder, options.output_directory, files, outputs.size());
  return execution;
}

}  // namespace

Execution run_to_files(Model model, const RunOptions& options) {
  Session session(std::move(model), options.session);
  Execution execution;
  write_folder(options.output_directory,
               [&](const fs::path& draft) { execution = run_into(draft, session, options); });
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
