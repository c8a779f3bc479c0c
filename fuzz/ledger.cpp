#include "fuzz/ledger.hpp"

#include <algorithm>

namespace exactq::fuzz {

bool Ledger::count(const std::string& first_cause, uint64_t graph) {
  add(first_cause, {.count = 1, .earliest = graph});
  return entries_.at(first_cause).earliest == graph;
}

void Ledger::add(const std::string& first_cause, Entry entry) {
  Entry& total = entries_[first_cause];
  total.count += entry.count;
  total.earliest = std::min(total.earliest, entry.earliest);
  if (entry.example && (!total.example || entry.example->graph < total.example->graph))
    total.example = std::move(entry.example);
}

std::vector<Ledger::Group> Ledger::groups() const {
  std::map<std::string_view, Group> by_cause;
  for (const auto& [first_cause, entry] : entries_) {
    if (!entry.example) continue;
    const Example* example = &*entry.example;
    Group& group = by_cause.emplace(example->finding.cause, Group{example, 0}).first->second;
    group.count += entry.count;
    if (example->graph < group.example->graph) group.example = example;
  }
  std::vector<Group> groups;
  for (const auto& [cause, group] : by_cause) groups.push_back(group);
  std::ranges::sort(groups, {}, [](const Group& group) { return group.example->graph; });
  return groups;
}

}  // namespace exactq::fuzz
