#pragma once

#include <cstdint>
#include <unordered_map>

namespace exactq::oracle {

// Computes the entry for each key once. Asking for one key again and again costs no look-up.
template <class T>
class Cache {
 public:
  template <class Compute>
  const T& get(int64_t key, Compute compute) {
    if (latest_ != nullptr && latest_->first == key) return latest_->second;
    auto entry = entries_.find(key);
    if (entry == entries_.end()) entry = entries_.emplace(key, compute()).first;
    latest_ = &*entry;
    return entry->second;
  }

 private:
  std::unordered_map<int64_t, T> entries_;
  const std::pair<const int64_t, T>* latest_ = nullptr;
};

}  // namespace exactq::oracle
