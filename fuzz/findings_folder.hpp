#pragma once

#include "fuzz/campaign.hpp"
#include "fuzz/ledger.hpp"

namespace exactq::fuzz {

// Keeps one case in a campaign's folder for each cause in its ledger.
class FindingsFolder {
 public:
  explicit FindingsFolder(const CampaignOptions& options) : options_(options) {}

  // Saves the examples that are new, and then removes those that an earlier graph has replaced.
  // Throws BadInput if one cannot be saved, with the commands that find the unsaved ones again.
  std::vector<Fuzzing::Group> update(const Ledger& ledger);

 private:
  void save(const Ledger::Example& example);
  void remove_all_but(const std::vector<Ledger::Group>& groups);
  std::string ways_to_find(const std::vector<Ledger::Group>& groups) const;

  const CampaignOptions& options_;
  std::map<uint64_t, Fuzzing::Group> saved_;  // By graph.
};

}  // namespace exactq::fuzz
