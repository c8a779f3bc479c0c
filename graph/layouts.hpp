#pragma once

#include <algorithm>
#include <numeric>
#include <vector>

// Lists with an entry for each axis: shapes, and orders of axes.
namespace exactq {

// The axes from `first` up to, not including, `end`.
inline std::vector<int> axis_range(size_t first, size_t end) {
  std::vector<int> axes(end - first);
  std::iota(axes.begin(), axes.end(), static_cast<int>(first));
  return axes;
}

// Between [batch, channels, spatial...] and [batch, spatial..., channels].
template <class T>
std::vector<T> channels_last(std::vector<T> list) {
  std::rotate(list.begin() + 1, list.begin() + 2, list.end());
  return list;
}
template <class T>
std::vector<T> channels_first(std::vector<T> list) {
  std::rotate(list.begin() + 1, list.end() - 1, list.end());
  return list;
}

}  // namespace exactq
