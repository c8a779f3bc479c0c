#pragma once

#include <limits>

#include "fuzz/judge.hpp"

namespace exactq::fuzz {

// A campaign's findings, merged by cause. They depend on which graphs were judged, and not on the
// order or the place: so threads, and the ranges of a cluster, end with the findings of one thread.
class Ledger {
 public:
  struct Example {
    uint64_t graph = 0;
    Finding finding;  // Shrunk.
  };
  // The graphs that had one cause before shrinking.
  struct Entry {
    int64_t count = 0;
    uint64_t earliest = std::numeric_limits<uint64_t>::max();
    std::optional<Example> example;  // Of the earliest graph, as soon as that is shrunk.
  };
  // Causes that differ at first often turn out the same once they are shrunk.
  struct Group {
    const Example* example;
    int64_t count;
  };

  // Counts a graph. Says whether it is the earliest with this cause, and so is to be shrunk.
  bool count(const std::string& first_cause, uint64_t graph);
  void add(const std::string& first_cause, Entry entry);

  const std::map<std::string, Entry>& entries() const { return entries_; }
  // In the order of their examples.
  std::vector<Group> groups() const;

 private:
  std::map<std::string, Entry> entries_;
};

}  // namespace exactq::fuzz
