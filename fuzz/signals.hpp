#pragma once

#include <csignal>
#include <cstdint>
#include <string_view>

// What a campaign does about signals, once the program has asked for it.
namespace exactq::fuzz {

// From now on a crash names the graph at hand, and Ctrl-C only sets is_interrupted(). A second
// Ctrl-C, for a graph that hangs, names that and then does what Ctrl-C did before.
void handle_signals();
bool is_interrupted();

// Says which graph this thread is at. `arguments` are the rest of the command, and must live on.
void note_graph(uint64_t seed, uint64_t number, std::string_view arguments);

// While it lives, Ctrl-C goes to the other threads, which know their graphs.
class BlockedInterrupts {
 public:
  BlockedInterrupts();
  BlockedInterrupts(const BlockedInterrupts&) = delete;
  ~BlockedInterrupts();

 private:
  sigset_t before_{};
};

}  // namespace exactq::fuzz
