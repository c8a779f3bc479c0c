#include "fuzz/findings_folder.hpp"

#include <set>

#include "driver/case_folders.hpp"
#include "fuzz/findings.hpp"
#include "graph/error.hpp"

namespace exactq::fuzz {

std::vector<Fuzzing::Group> FindingsFolder::update(const Ledger& ledger) {
  const std::vector<Ledger::Group> groups = ledger.groups();
  std::vector<Fuzzing::Group> result;
  for (const auto& [example, count] : groups) {
    try {
      if (!saved_.contains(example->graph)) save(*example);
    } catch (const BadInput& error) {
      throw BadInput("{}{}", error.what(), ways_to_find(groups));
    }
    result.emplace_back(saved_.at(example->graph)).count = count;
  }
  remove_all_but(groups);
  return result;
}

void FindingsFolder::save(const Ledger::Example& example) {
  const std::string& cause = example.finding.cause;
  const std::filesystem::path place =
      place_for_case(options_.folder_for("finding", example.graph), options_.inputs,
                     std::bind_front(holds_finding_of, cause));
  const Fuzzing::Group group{.finding = save_finding(example.finding, place),
                             .graph = example.graph,
                             .is_known = options_.known.contains(cause)};
  saved_[example.graph] = group;
  if (options_.on_finding && !group.is_known) options_.on_finding(group.finding);
}

void FindingsFolder::remove_all_but(const std::vector<Ledger::Group>& groups) {
  std::set<uint64_t> kept;
  for (const Ledger::Group& group : groups) kept.insert(group.example->graph);
  std::erase_if(saved_, [&](const auto& saved) {
    if (kept.contains(saved.first)) return false;
    remove_case(saved.second.finding.path);
    return true;
  });
}

std::string FindingsFolder::ways_to_find(const std::vector<Ledger::Group>& groups) const {
  std::string text;
  for (const auto& [example, count] : groups) {
    if (saved_.contains(example->graph)) continue;
    text += fmt::format("; to find \"{}\" again, run: {}", example->finding.cause,
                        options_.command_for(example->graph, 1));
  }
  return text;
}

}  // namespace exactq::fuzz
