#include "graph/interruption.hpp"

#include <utility>

namespace exactq {
namespace {

thread_local const std::function<bool()>* innermost = nullptr;

}  // namespace

InterruptionScope::InterruptionScope(std::function<bool()> should_stop)
    : should_stop_(std::move(should_stop)), outer_(std::exchange(innermost, &should_stop_)) {}

InterruptionScope::~InterruptionScope() { innermost = outer_; }

void allow_interruption() {
  if (innermost != nullptr && *innermost && (*innermost)()) throw Interrupted();
}

}  // namespace exactq
