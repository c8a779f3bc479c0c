#pragma once

#include <filesystem>
#include <map>

#include "driver/pairs/judgement.hpp"

namespace exactq {

// Turns the judgements of pairs into a check's regions, findings, scope and verdict.
class PairSummary {
 public:
  // Both must outlive it.
  PairSummary(const CheckedModel& original, Check& check) : original_(original), result_(check) {}

  // The regions above the last have no counterpart of their own, and stand or fall with it.
  void record(const prover::pairing::Pair& pair, PairJudgement judgement);

  // Saves the witnesses too, unless `witness_folder` is empty.
  void conclude(const std::filesystem::path& witness_folder);

 private:
  void keep_gravest(ValueId output, const CheckedRegion& judged);
  void save_witnesses(const std::filesystem::path& first_folder);
  void list_regions();

  const CheckedModel& original_;
  Check& result_;
  std::map<ValueId, CheckedRegion> judged_;
  std::map<std::string, PairWitness> witnesses_;  // By the region's output, as are the next.
  std::map<std::string, std::string> folders_;
};

}  // namespace exactq
