#pragma once

#include <algorithm>
#include <cstdint>
#include <map>
#include <string>
#include <vector>

#include "driver/results.hpp"

// What fuzzing and shrinking return.
namespace exactq {

inline double ratio(auto part, auto whole) {
  return whole == 0 ? 0 : static_cast<double>(part) / static_cast<double>(whole);
}

using Tally = std::map<std::string, int64_t, std::less<>>;

// What the graphs of a campaign held, and what became of them.
struct Reach {
  Tally operators;
  Tally types;  // Of the codes and scales of Q and DQ.
  Tally axes;   // Likewise.
  Tally bias_forms;
  Tally methods;  // Of the lowered regions.
  Tally refusals;

  int64_t nodes = 0;
  int64_t elements = 0;  // Of all nodes' results.
  int64_t proved_graphs = 0;
  int64_t meaningless_graphs = 0;  // Which the engine, too, must refuse.
  int64_t undecided_graphs = 0;    // Past the oracle's limit of work.
  int64_t unsupported_graphs = 0;  // By another runtime, at least in part; or ambiguous in ONNX.
  int64_t idle_graphs = 0;         // Which gave another runtime nothing to run.
  int64_t ties = 0;                // Elements that were solved on to or beside one.
  int64_t codes = 0;               // That a Q of 8 bits or more made.
  int64_t saturated_codes = 0;
  int64_t outputs = 0;  // Of regions, with several elements.
  int64_t constant_outputs = 0;

  int64_t unjudged_graphs() const { return undecided_graphs + unsupported_graphs + idle_graphs; }
};

// A fault, shrunk and written as a case.
struct SavedFinding {
  std::string cause;
  std::vector<std::string> detail;   // Lines, of which the first names the node that diverges.
  std::vector<std::string> listing;  // The case, a line for each tensor and node.
  int64_t nodes = 0;
  std::string path;
  std::string replay;  // A command.
};

// Graphs by their numbers: the first, and one past the last.
using GraphRange = std::pair<uint64_t, uint64_t>;

struct Fuzzing {
  struct Group {
    SavedFinding finding;
    uint64_t graph = 0;  // The number of the one that was shrunk.
    int64_t count = 0;
    bool is_known = false;
  };

  uint64_t seed = 0;
  std::vector<std::string> engines;
  int threads = 0;
  int64_t graphs = 0;
  double seconds = 0;
  bool interrupted = false;
  std::vector<Group> findings;  // One for each cause.
  Reach reach;
  std::vector<GraphRange> ranges;  // Those that a campaign on a cluster has covered.

  double per_graph(int64_t total) const { return ratio(total, graphs); }
  double rate() const { return ratio(graphs, seconds); }
  Verdict verdict() const {
    if (!std::ranges::all_of(findings, &Group::is_known)) return Verdict::Refuted;
    return !interrupted && graphs > reach.unjudged_graphs() ? Verdict::Tested : Verdict::Undecided;
  }
};

struct Shrinking {
  std::string source;
  int64_t nodes_before = 0;
  std::optional<SavedFinding> finding;  // Nothing if the case shows no fault.
  bool has_judged = true;               // Every data set, in full.

  Verdict verdict() const {
    return finding ? Verdict::Refuted : has_judged ? Verdict::Tested : Verdict::Undecided;
  }
};

}  // namespace exactq
