#pragma once

#include <cstdint>

// What a campaign does about signals, once the program has asked for it.
namespace exactq::fuzz {

// From now on a crash names the graph at hand, and Ctrl-C only sets is_interrupted(). A second
// Ctrl-C counts as a crash, for a graph that hangs.
void handle_signals();
bool is_interrupted();

// Says which graph this thread is at.
void note_graph(uint64_t seed, uint64_t number);

}  // namespace exactq::fuzz
