#pragma once

#ifdef EXACTQ_THREAD_SANITIZER
#include <sanitizer/tsan_interface.h>
#include <unistd.h>
#endif

#include "graph/default_arithmetic.hpp"

// What every parallel loop needs. Most is for ThreadSanitizer, and does nothing in other builds.
namespace exactq {

#ifdef EXACTQ_THREAD_SANITIZER
// A loop forks however little work it has, so that small graphs show its races.
inline constexpr bool kAlwaysForks = true;

inline void signal_order(void* token) { __tsan_release(token); }
inline void observe_order(void* token) { __tsan_acquire(token); }
// One thread would otherwise finish a small loop before another wakes.
inline void let_other_threads_start() { usleep(1); }
#else
inline constexpr bool kAlwaysForks = false;

inline void signal_order(void*) {}
inline void observe_order(void*) {}
inline void let_other_threads_start() {}
#endif

// Wraps the body of one of oneTBB's loops: tbb::parallel_for(0, count, Fork(body).task()).
//
// ThreadSanitizer cannot see into libtbb, so this tells it the two things that such a loop
// promises: what came before the loop precedes each task, and each task precedes what comes after.
// Tasks stay unordered among themselves.
template <class Body>
class Fork {
 public:
  explicit Fork(const Body& body) : body_(body) { signal_order(&start_); }
  ~Fork() { observe_order(&end_); }
  Fork(const Fork&) = delete;
  Fork& operator=(const Fork&) = delete;

  struct Task {
    Fork* fork;

    // oneTBB handed this object over unseen, so reading it would count as a race.
    __attribute__((no_sanitize("thread"))) void operator()(const auto& part) const {
      fork->run(part);
    }
  };
  Task task() { return {this}; }

 private:
  // A task can also end in an exception.
  struct Ending {
    void* token;
    ~Ending() { signal_order(token); }
  };

  void run(const auto& part) {
    observe_order(&start_);
    const Ending ending{&end_};
    let_other_threads_start();
    // oneTBB gives a task the modes that its arena was made under.
    const DefaultArithmetic arithmetic;
    body_(part);
  }

  const Body& body_;
  // Only their addresses count.
  char start_ = 0;
  char end_ = 0;
};

}  // namespace exactq
