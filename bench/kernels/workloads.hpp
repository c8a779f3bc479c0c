#pragma once

#include <cstdint>
#include <functional>
#include <random>
#include <vector>

// Each side reads and writes uint8 with the channels last. Weights are int8 with a scale for each
// output channel, and are packed before the timing starts.
namespace exactq::benchmarks {

using Workload = std::function<void()>;

struct MatrixProduct {
  int64_t rows;
  int64_t depth;
  int64_t columns;

  int64_t multiplications() const { return rows * depth * columns; }
};

// Of a square image, padded so that it keeps its size. Taps on the padding count too, so a kernel
// that skips them can seem to pass the limit.
struct Convolution {
  int64_t side;
  int64_t inputs;
  int64_t outputs;
  int64_t window;
  int64_t groups = 1;

  int64_t terms() const { return window * window * inputs / groups; }
  int64_t multiplications() const { return side * side * outputs * terms(); }
};

inline std::vector<int64_t> random_integers(int64_t count, int64_t low, int64_t high) {
  static std::minstd_rand generator;
  std::uniform_int_distribution<int64_t> distribution(low, high);
  std::vector<int64_t> values(count);
  for (int64_t& value : values) value = distribution(generator);
  return values;
}

// Whole runs of a model of one operator, on the best ISA present.
Workload on_exactq(const MatrixProduct& product);
Workload on_exactq(const Convolution& convolution);
Workload add_on_exactq(int64_t count);
Workload table_on_exactq(int64_t count);

Workload on_onednn(const MatrixProduct& product);
Workload on_onednn(const Convolution& convolution);

}  // namespace exactq::benchmarks
