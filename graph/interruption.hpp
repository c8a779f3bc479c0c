#pragma once

#include <functional>

// Lets a caller stop long work, at the points where the work allows it.
namespace exactq {

// Not a std::exception, so that no handler takes it for a fault.
struct Interrupted {};

// While it lives, allow_interruption() on this thread asks `should_stop`. oneTBB carries the
// exception to the threads that share the work. An empty function shields the work.
class InterruptionScope {
 public:
  explicit InterruptionScope(std::function<bool()> should_stop);
  InterruptionScope(const InterruptionScope&) = delete;
  ~InterruptionScope();

 private:
  std::function<bool()> should_stop_;
  const std::function<bool()>* outer_;
};

// Throws Interrupted if this thread's innermost scope says so.
void allow_interruption();

}  // namespace exactq
