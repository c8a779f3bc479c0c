#pragma once

#include <span>

#include "engine/general/chunks.hpp"
#include "engine/parallel.hpp"

namespace exactq::engine::general {

// Fills `result`, which is not empty, by compute(operands' values, out, spare, count) on one chunk
// after another. `spare` is a buffer for its own use. False as soon as `compute` is.
template <class T, class Compute>
bool map_chunks(const std::vector<Operand>& operands, Operand& result, const real::Kernels& kernels,
                Compute compute) {
  constexpr int64_t kChunk = 4096 / sizeof(T);
  std::vector<Reader<T>> readers;
  readers.reserve(operands.size());
  for (const Operand& operand : operands)
    readers.emplace_back(operand, result.codes.shape(), kernels);
  const Writer<T> writer(result, kernels);
  const Chunks chunks(result.codes.size(), kChunk, readers);

  return for_ranges(chunks.count(), chunks.capacity(), [&](int64_t first, int64_t end) {
    const Scratch<T> scratch((std::ssize(readers) + 2) * chunks.capacity());
    const auto buffer = [&](size_t index) { return &scratch[index * chunks.capacity()]; };
    std::vector<real::Values<T>> values(readers.size());
    for (int64_t index = first; index < end; ++index) {
      const auto [begin, count] = chunks[index];
      for (size_t i = 0; i < readers.size(); ++i) {
        values[i] = readers[i].read(begin, count, buffer(i + 2));
      }
      T* const out = writer.buffer(begin, buffer(0));
      if (!compute(std::span<const real::Values<T>>(values), out, buffer(1), count)) return false;
      writer.write(begin, count, out);
    }
    return true;
  });
}

}  // namespace exactq::engine::general
