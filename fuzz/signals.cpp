#include "fuzz/signals.hpp"

#include <fmt/core.h>
#include <unistd.h>

#include <atomic>
#include <csignal>
#include <optional>
#include <vector>

namespace exactq::fuzz {
namespace {

struct Position {
  uint64_t seed;
  uint64_t number;
  std::string_view arguments;
};

std::atomic<bool> is_handling = false;
std::atomic<bool> interrupted = false;
struct sigaction usual_interrupt;
thread_local std::optional<Position> position;

void name_graph(int signal) {
  if (!position) return;
  char text[4096];
  // Formatting into a buffer neither allocates nor locks.
  const auto written = fmt::format_to_n(
      text, sizeof text,
      "\nexactq: signal {0} at graph {2} of seed {1}. To save that graph and run it alone:\n"
      "  exactq fuzz --seed {1} --first {2} --graphs 1 --save-all {3}\n",
      signal, position->seed, position->number, position->arguments);
  [[maybe_unused]] const ssize_t count = write(STDERR_FILENO, text, written.out - text);
}

void on_crash(int signal) {
  name_graph(signal);
  std::signal(signal, SIG_DFL);
  std::raise(signal);
}

void on_interrupt(int signal) {
  if (!interrupted.exchange(true) || signal != SIGINT) return;
  name_graph(signal);
  sigaction(SIGINT, &usual_interrupt, nullptr);
  std::raise(SIGINT);
}

void install(int signal, void (*handler)(int)) {
  struct sigaction action{};
  action.sa_handler = handler;
  action.sa_flags = SA_ONSTACK | SA_RESTART;
  sigaction(signal, &action, nullptr);
}

// A handler needs a stack of its own when the thread's has overflowed.
class SignalStack {
 public:
  SignalStack() {
    const stack_t stack{.ss_sp = memory_.data(), .ss_size = memory_.size()};
    sigaltstack(&stack, &before_);
  }
  SignalStack(const SignalStack&) = delete;
  ~SignalStack() { sigaltstack(&before_, nullptr); }

 private:
  std::vector<char> memory_ = std::vector<char>(1 << 16);
  stack_t before_{};
};

}  // namespace

void handle_signals() {
  is_handling = true;
  sigaction(SIGINT, nullptr, &usual_interrupt);
  for (const int signal : {SIGSEGV, SIGBUS, SIGFPE, SIGILL, SIGABRT}) install(signal, on_crash);
  for (const int signal : {SIGINT, SIGTERM}) install(signal, on_interrupt);
}

bool is_interrupted() { return interrupted; }

void note_graph(uint64_t seed, uint64_t number, std::string_view arguments) {
  thread_local std::optional<SignalStack> stack;
  if (!stack && is_handling) stack.emplace();
  position = {seed, number, arguments};
}

BlockedInterrupts::BlockedInterrupts() {
  sigset_t interrupts;
  sigemptyset(&interrupts);
  sigaddset(&interrupts, SIGINT);
  pthread_sigmask(SIG_BLOCK, &interrupts, &before_);
}

BlockedInterrupts::~BlockedInterrupts() { pthread_sigmask(SIG_SETMASK, &before_, nullptr); }

}  // namespace exactq::fuzz
