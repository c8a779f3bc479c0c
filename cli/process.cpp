#include "cli/process.hpp"

#include <gmp.h>
#include <semaphore.h>
#include <unistd.h>

#include <atomic>
#include <csignal>
#include <cstdio>
#include <cstring>
#include <thread>

#include "cli/progress.hpp"
#include "graph/error.hpp"
#include "graph/files.hpp"
#include "reports/words.hpp"

namespace exactq::cli {
namespace {

sem_t stop_requested;
std::atomic<int> stopping_signal;
std::atomic<int> output_error;
std::terminate_handler default_terminate;

// A signal that the parent ignores, as nohup does, stays ignored.
void handle(int signal, void (*handler)(int)) {
  if (std::signal(signal, handler) == SIG_IGN) std::signal(signal, SIG_IGN);
}

// Removing files takes a lock and memory, which a handler may not.
void stop_when_requested() {
  while (sem_wait(&stop_requested) != 0) continue;
  abandon_writing();
  clear_progress();
  std::signal(stopping_signal, SIG_DFL);
  std::raise(stopping_signal);
  // The first process of a container outlives that.
  _exit(128 + stopping_signal);
}

void stop_cleanly_at_signals() {
  // The write then fails with an error. Children would inherit SIG_IGN.
  for (const int signal : {SIGXFSZ, SIGPIPE}) handle(signal, [](int) {});
  sem_init(&stop_requested, 0, 0);
  try {
    std::thread(stop_when_requested).detach();
  } catch (const std::system_error&) {
    return;  // A signal then ends the process at once.
  }
  for (const int signal : {SIGINT, SIGTERM, SIGHUP, SIGQUIT, SIGXCPU}) {
    handle(signal, [](int number) {
      stopping_signal = number;
      sem_post(&stop_requested);
    });
  }
}

ExitCode report_no_memory() {
  clear_progress();
  std::fputs("exactq: out of memory: this model needs more than the process may take\n", stderr);
  return kBadInput;
}

[[noreturn]] void exit_for_no_memory() {
  report_no_memory();
  try {
    abandon_writing();
  } catch (const std::bad_alloc&) {
    std::fputs("exactq: a hidden folder .exactq-* may be left beside the output\n", stderr);
  }
  _exit(kBadInput);
}

// TBB has no class of its own for a thread whose stack does not fit.
bool means_no_memory(const std::exception& error) {
  return dynamic_cast<const std::bad_alloc*>(&error) != nullptr ||
         std::strstr(error.what(), "pthread_create") != nullptr;
}

// For where no exception can get out, such as a noexcept function.
[[noreturn]] void on_terminate() {
  try {
    if (std::current_exception()) throw;
  } catch (const std::exception& error) {
    if (means_no_memory(error)) exit_for_no_memory();
  }
  default_terminate();
  std::abort();
}

void* or_exit(void* block) {
  if (block == nullptr) exit_for_no_memory();
  return block;
}

void stop_cleanly_without_memory() {
  default_terminate = std::set_terminate(on_terminate);
  // GMP's own functions abort.
  mp_set_memory_functions(
      [](size_t size) { return or_exit(std::malloc(size)); },
      [](void* block, size_t, size_t size) { return or_exit(std::realloc(block, size)); }, nullptr);
}

ExitCode fail(ExitCode code, std::string_view message) {
  print_error(message);
  return code;
}

ExitCode run_reporting_errors(const std::function<ExitCode()>& command) {
  try {
    stop_cleanly_without_memory();
    stop_cleanly_at_signals();
    return command();
  } catch (const BadInput& error) {
    return fail(kBadInput, error.what());
  } catch (const Error& error) {
    return fail(kUndecided, error.what());
  } catch (const std::filesystem::filesystem_error& error) {
    return fail(kBadInput, error.path1().string() + ": " + error.code().message());
  } catch (const std::exception& error) {
    if (means_no_memory(error)) return report_no_memory();
    return fail(kUndecided, std::string("a fault in exactq itself: ") + error.what());
  }
}

}  // namespace

ExitCode run_guarded(const std::function<ExitCode()>& command) {
  const ExitCode code = run_reporting_errors(command);
  // A reader that has seen enough, as head does, is no failure.
  if (output_error == 0 || output_error == EPIPE) return code;
  return fail(kBadInput, "standard output cannot be written: " +
                             std::generic_category().message(output_error));
}

void print(std::string_view text) {
  clear_progress();
  if (std::fwrite(text.data(), 1, text.size(), stdout) != text.size() || std::fflush(stdout) != 0)
    output_error = errno;
}

void print_error(std::string_view message) {
  clear_progress();
  std::fputs(reports::line("exactq: {}", message).c_str(), stderr);
}

}  // namespace exactq::cli
