#include <benchmark/benchmark.h>
#include <fmt/core.h>

#include <chrono>
#include <cstdlib>
#include <cstring>

#include "bench/kernels/limit.hpp"
#include "bench/kernels/workloads.hpp"
#include "driver/threads.hpp"

// Times single kernels on one thread. Products stand beside oneDNN's and the core's limit, and
// elementwise kernels beside memcpy.
namespace exactq::benchmarks {
namespace {

using Clock = std::chrono::steady_clock;

// Layers of MiniLM, ResNet-50 and MobileNetV2.
constexpr MatrixProduct kProducts[]{{128, 384, 1536}, {128, 1536, 384}, {1024, 1024, 1024}};
constexpr Convolution kConvolutions[]{
    {56, 64, 64, 3},        {14, 256, 256, 3},      {56, 64, 256, 1},     {14, 1024, 256, 1},
    {56, 144, 144, 3, 144}, {14, 384, 384, 3, 384}, {7, 960, 960, 3, 960}};
constexpr int64_t kElementCounts[]{int64_t{256} * 56 * 56, int64_t{256} * 14 * 14};

double seconds_since(Clock::time_point start) {
  return std::chrono::duration<double>(Clock::now() - start).count();
}

struct Limit {
  std::string unit;
  double per_second;
};

// The best of many runs, since noise only ever slows one down.
Limit limit_of(const std::string& unit, int64_t amount, const Workload& workload) {
  double best = 0;
  for (int run = 0; run < 2000; ++run) {
    const Clock::time_point start = Clock::now();
    workload();
    best = std::max(best, static_cast<double>(amount) / seconds_since(start));
  }
  return {unit, best};
}

// The workload is made only if the benchmark is selected, and runs once before the timing.
void add(const std::string& name, int64_t amount, const Limit& limit,
         const std::function<Workload()>& make) {
  benchmark::RegisterBenchmark(name.c_str(), [=](benchmark::State& state) {
    const Workload workload = make();
    workload();
    const Clock::time_point start = Clock::now();
    for ([[maybe_unused]] const auto iteration : state) workload();
    const double rate = static_cast<double>(amount * state.iterations()) / seconds_since(start);
    state.counters[limit.unit] = rate / 1e9;
    if (limit.per_second > 0) state.counters["percent_of_limit"] = 100 * rate / limit.per_second;
  })->Unit(benchmark::kMicrosecond);
}

std::string label(const MatrixProduct& product) {
  return fmt::format("matmul/{}x{}x{}", product.rows, product.depth, product.columns);
}

std::string label(const Convolution& layer) {
  return fmt::format("{0}{1}x{1}/{2}x{2}x{3}to{4}", layer.groups > 1 ? "depthwise" : "conv",
                     layer.window, layer.side, layer.inputs, layer.outputs);
}

void add_products() {
  const Workload in_registers = [] { multiply_in_registers(best_isa()); };
  const int64_t amount = multiply_in_registers(best_isa());
  const Limit limit = limit_of("GMAC/s", amount, in_registers);
  if (amount > 0) add("dot_products_in_registers", amount, limit, [=] { return in_registers; });

  const auto add_both = [&](const auto& layer) {
    const int64_t count = layer.multiplications();
    add(label(layer) + "/exactq", count, limit, [=] { return on_exactq(layer); });
    add(label(layer) + "/onednn", count, limit, [=] { return on_onednn(layer); });
  };
  for (const MatrixProduct& product : kProducts) add_both(product);
  for (const Convolution& convolution : kConvolutions) add_both(convolution);
}

Workload copy_of(int64_t count) {
  return [from = std::vector<uint8_t>(count, 1), to = std::vector<uint8_t>(count)]() mutable {
    std::memcpy(to.data(), from.data(), from.size());
    benchmark::DoNotOptimize(to.data());
  };
}

// Bytes read and bytes written both count.
void add_elementwise(int64_t count) {
  const Limit limit = limit_of("GB/s", 2 * count, copy_of(count));
  add(fmt::format("memcpy/{}", count), 2 * count, limit, [=] { return copy_of(count); });
  add(fmt::format("add/{}/exactq", count), 3 * count, limit, [=] { return add_on_exactq(count); });
  add(fmt::format("table/{}/exactq", count), 2 * count, limit,
      [=] { return table_on_exactq(count); });
}

int run(int count, char** arguments) {
  benchmark::Initialize(&count, arguments);
  if (benchmark::ReportUnrecognizedArguments(count, arguments)) return 2;
  // OpenMP reads this as it is loaded, so it is too late to set it here.
  const char* threads = std::getenv("OMP_NUM_THREADS");
  if (threads == nullptr || std::string_view(threads) != "1") {
    fmt::print(stderr, "set OMP_NUM_THREADS=1, so that oneDNN runs on one thread too\n");
    return 2;
  }
  benchmark::AddCustomContext("isa", std::string(name_of(best_isa())));
  add_products();
  for (const int64_t elements : kElementCounts) add_elementwise(elements);
  with_threads(1, [] { benchmark::RunSpecifiedBenchmarks(); });
  return 0;
}

}  // namespace
}  // namespace exactq::benchmarks

int main(int argc, char** argv) { return exactq::benchmarks::run(argc, argv); }
