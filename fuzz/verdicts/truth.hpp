#pragma once

#include <filesystem>
#include <map>
#include <optional>
#include <string>

#include "fuzz/verdicts/subject.hpp"

// Holds claims against executions. It shares no code with the commands that make them.
namespace exactq::fuzz::verdicts {

// Whether the value is a truth value or an index, perhaps cast or moved since.
bool is_flag(const Graph& graph, ValueId id);

// Whether the run has the values at run time for which a verdict of this scope was given.
bool is_covered(Subject& subject, const Scope& scope, const Executions& executions,
                const Tensors& run);

// How far each region of another model is said to be from the subject's, by its output's name. One
// that is left out is said to be exact, and of one with no number nothing is said.
using Bounds = std::map<std::string, std::optional<int64_t>>;

// An output of `other` that is farther off than the bounds allow, in words; or "". Where the
// subject has a meaning, `other` must have one.
std::string excess_of(Subject& subject, const Model& other, const Bounds& bounds,
                      const std::vector<const Executions*>& places, const Scope& scope = {});

// A new folder that is removed with this.
class ScratchFolder {
 public:
  ScratchFolder();
  ScratchFolder(const ScratchFolder&) = delete;
  ~ScratchFolder() { std::filesystem::remove_all(path_); }

  const std::filesystem::path& path() const { return path_; }

 private:
  std::filesystem::path path_;
};

}  // namespace exactq::fuzz::verdicts
