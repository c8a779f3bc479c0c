#pragma once

#include <functional>
#include <string_view>
#include <vector>

#include "driver/program.hpp"

// Faults that stand between the oracle's graph and the engine. The oracle never sees them.
namespace exactq::fuzz::planted {

struct Fault {
  std::string_view name;
  // What a compiler with this fault would make of a region; empty if the fault does not touch it.
  std::function<Tensor(Program&, size_t region, const Tensors&)> run_region;
  // A control takes the same way as the faults beside it and changes nothing, so it must pass.
  bool is_control = false;
};

// A rewriter that misreads the graph.
std::vector<Fault> graph_faults();

// A kernel that miscomputes a plan's last step.
std::vector<Fault> arithmetic_faults();

}  // namespace exactq::fuzz::planted
