#pragma once

#include <algorithm>
#include <mutex>
#include <optional>

#include "engine/general/chunks.hpp"

namespace exactq::engine::general {

// Only sets the flag if some element is open.
inline real::OpenSink noting_in(bool& is_open) {
  return {[](void* flag, int64_t /*position*/) { *static_cast<bool*>(flag) = true; }, &is_open};
}

// Collects the open elements of one result, from any thread.
class CloseCalls {
 public:
  // For one call of a kernel, whose positions count from element `first`.
  class From {
   public:
    From(CloseCalls& calls, int64_t first) : calls_(calls), first_(first) {}
    operator real::OpenSink() {
      return {[](void* context, int64_t position) {
                const auto& self = *static_cast<From*>(context);
                self.calls_.add(self.first_ + position);
              },
              this};
    }

   private:
    CloseCalls& calls_;
    int64_t first_;
  };
  From from(int64_t first) { return {*this, first}; }

  void add(int64_t element) {
    const std::scoped_lock lock(mutex_);
    elements_.push_back(element);
  }

  std::vector<int64_t> ascending() && {
    std::ranges::sort(elements_);
    return std::move(elements_);
  }

 private:
  std::mutex mutex_;
  std::vector<int64_t> elements_;
};

// Decides a whole plan of a common kind, by one estimate for each element and a bound on its error.
class Shortcut {
 public:
  virtual ~Shortcut() = default;

  // False for operands that it does not take, such as NaN.
  virtual bool fill(const std::vector<Operand>& slots, Tensor& output,
                    CloseCalls& close_calls) const = 0;

  // Whether it is so precise that intervals would leave no less open.
  virtual bool is_final() const { return false; }

  // Whether each zero that it writes has the right sign.
  virtual bool signs_zeros() const { return false; }
};

}  // namespace exactq::engine::general
