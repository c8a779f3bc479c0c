#include "cli/progress.hpp"

#include <fmt/core.h>
#include <unistd.h>

#include <atomic>
#include <chrono>
#include <cstdio>
#include <mutex>

namespace exactq::cli {
namespace {

using Clock = std::chrono::steady_clock;

constexpr const char* kClearLine = "\r\x1b[K";

std::mutex mutex;
Clock::time_point next_update = Clock::now() + std::chrono::milliseconds(300);
std::atomic<bool> is_shown = false;

}  // namespace

void show_progress(std::string_view activity, size_t done, size_t total) {
  show_status(fmt::format("{}: {} of {}", activity, done, total));
}

void show_status(std::string_view status) {
  const std::lock_guard lock(mutex);
  if (Clock::now() < next_update || isatty(STDERR_FILENO) == 0) return;
  next_update = Clock::now() + std::chrono::milliseconds(100);
  is_shown = true;
  std::fputs(fmt::format("{}{}", kClearLine, status).c_str(), stderr);
}

void clear_progress() {
  if (is_shown.exchange(false)) std::fputs(kClearLine, stderr);
}

}  // namespace exactq::cli
