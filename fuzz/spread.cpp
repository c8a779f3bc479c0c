#include "fuzz/spread.hpp"

#include <fmt/format.h>

#include "driver/runtime/command.hpp"
#include "driver/threads.hpp"
#include "fuzz/reach.hpp"
#include "fuzz/runtime_judge.hpp"
#include "graph/error.hpp"
#include "graph/files.hpp"
#include "graph/packing.hpp"

namespace exactq::fuzz {
namespace {

// Tells apart builds in which a seed and a number mean different graphs.
std::string generator_fingerprint() {
  constexpr uint64_t kGraphs = 64;
  std::string bytes;
  for (uint64_t number = 0; number < kGraphs; ++number) {
    const Sample sample = sample_of(0, number);
    bytes += serialize_model(sample.model);
    for (const Tensor& input : sample.inputs) bytes += to_raw(input);
  }
  return fmt::format("{:016x}", std::hash<std::string>()(bytes));
}

// All that decides what is found. Which Python runs an adapter is each machine's own matter.
Settings settings_of(const CampaignOptions& options, JudgeOptions judged) {
  judged.runtime.python.clear();
  return {{"seed", std::to_string(options.seed)},
          {"first", std::to_string(options.first)},
          {"judge", arguments_of(judged)},
          {"timeout", fmt::to_string(judged.runtime.timeout_seconds)},
          {"generator", generator_fingerprint()}};
}

void require_same(const Settings& found, const Settings& wanted, const std::string& file) {
  for (const auto& [key, value] : wanted) {
    const std::string other = found.contains(key) ? found.at(key) : "";
    // A record holds its findings whole, so another version's generator can go on from it.
    if (other == value || key == "generator") continue;
    throw BadInput(
        "{} is of a campaign whose {} is \"{}\", not \"{}\"; resume it with its own settings, or "
        "use another folder",
        file, key, other, value);
  }
}

// The ranges are in order, and do not touch.
void cover(std::vector<GraphRange>& ranges, GraphRange added) {
  ranges.insert(std::ranges::upper_bound(ranges, added), added);
  std::vector<GraphRange> joined;
  for (const GraphRange& range : ranges) {
    if (joined.empty() || joined.back().second < range.first) joined.push_back(range);
    joined.back().second = std::max(joined.back().second, range.second);
  }
  ranges = std::move(joined);
}

}  // namespace

SpreadCampaign::SpreadCampaign(const CampaignOptions& options, JudgeOptions judged,
                               int64_t range_size)
    : options_(completed(options, judged)), judged_(std::move(judged)), range_size_(range_size) {
  if (range_size < 1) throw BadInput("a range needs at least one graph");
  const Settings settings = settings_of(options_, judged_);
  if (std::filesystem::exists(file())) {
    record_ = parse_record(read_file(file()), file().string());
    require_same(record_.settings, settings, file().string());
  }
  record_.settings = settings;
  earlier_seconds_ = record_.harvest.seconds;
  show_findings();
}

double SpreadCampaign::elapsed() const {
  return std::chrono::duration<double>(std::chrono::steady_clock::now() - start_.value()).count();
}

std::optional<std::string> SpreadCampaign::next_task() {
  if (!start_) start_ = std::chrono::steady_clock::now();
  uint64_t end = options_.first + options_.graphs;
  for (const auto& [from, to] : record_.ranges) {
    if (from <= next_) {
      next_ = std::max(next_, to);
    } else {
      end = std::min(end, from);
    }
  }
  if (next_ >= end || elapsed() >= options_.seconds || options_.has_enough(findings_))
    return std::nullopt;

  const uint64_t first = next_;
  next_ += std::min<uint64_t>(range_size_, end - first);
  Record task{.settings = record_.settings, .ranges = {{first, next_}}};
  // A worker then only counts the causes that an earlier graph has an example for.
  for (const auto& [cause, entry] : record_.harvest.ledger.entries())
    task.harvest.ledger.add(cause, {.earliest = entry.earliest});
  return serialize_record(task);
}

std::string SpreadCampaign::command_for(std::string_view task) const {
  const auto [first, end] = parse_record(task, "the task").ranges.at(0);
  return options_.command_for(first, end - first);
}

void SpreadCampaign::add(std::string_view result) {
  Record part = parse_record(result, "a worker's result");
  Harvest& total = record_.harvest;
  cover(record_.ranges, part.ranges.at(0));
  record_.engines.merge(part.engines);
  total.graphs += part.harvest.graphs;
  total.seconds = earlier_seconds_ + elapsed();
  add_to(total.reach, part.harvest.reach);
  for (auto [cause, entry] : part.harvest.ledger.entries()) {
    // The worker's commands name its own files.
    if (entry.example && !judged_.runtime.name.empty())
      add_reproducer(entry.example->finding, judged_.runtime, judged_.max_ulp);
    total.ledger.add(cause, std::move(entry));
  }
  // The cases first: if they fail, a resumed campaign runs this range again.
  show_findings();
  write_file(file(), serialize_record(record_));
}

void SpreadCampaign::show_findings() { findings_ = folder_.update(record_.harvest.ledger); }

Fuzzing SpreadCampaign::result(int threads) const {
  return {.seed = options_.seed,
          .engines = {record_.engines.begin(), record_.engines.end()},
          .threads = threads,
          .graphs = record_.harvest.graphs,
          .seconds = record_.harvest.seconds,
          .findings = findings_,
          .reach = record_.harvest.reach,
          .ranges = record_.ranges};
}

std::string run_task(std::string_view task, const JudgeOptions& judged) {
  Record record = parse_record(task, "the task");
  if (record.settings.at("generator") != generator_fingerprint())
    throw BadInput("a worker has another version of exactq, which generates other graphs");
  const NamedJudge named = make_judge(judged);
  record.engines = {named.names.begin(), named.names.end()};
  const auto [first, end] = record.ranges.at(0);
  const CampaignOptions options{.seed = std::stoull(record.settings.at("seed")),
                                .first = first,
                                .graphs = static_cast<int64_t>(end - first)};
  with_threads(1, [&] { search(options, named.judge, record.harvest, [] { return true; }); });
  return serialize_record(record);
}

}  // namespace exactq::fuzz
