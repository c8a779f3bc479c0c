#pragma once

#include <filesystem>
#include <map>
#include <string>
#include <vector>

#include "driver/cutter.hpp"
#include "driver/dump/folder.hpp"
#include "driver/dump/readings.hpp"

namespace exactq::dump {

// One reading of one file.
struct Candidate : Reading {
  std::string file;
  bool is_shared = false;  // The file may be another tensor's.
  std::string source;      // Of the readings from one source, only one need be right.
};

// What a folder holds for a graph's values.
class Dump {
 public:
  // All three must outlive the dump.
  Dump(const Folder& folder, const Graph& graph, const Cutter& cutter);

  struct Found {
    std::vector<Candidate> candidates;  // Each is another tensor. The plainest comes first.
    std::string misfit;                 // If a file has the value's name, but cannot be the value.
  };
  Found find(ValueId value) const;

 private:
  // A tensor of the model that shows a value: itself, or a DQ of it.
  struct Alias {
    std::string name;
    const Node* grid;
    bool is_dequantized = false;
  };

  const Folder& folder_;
  const Graph& graph_;
  std::multimap<ValueId, Alias> aliases_;
};

}  // namespace exactq::dump
