#include <fmt/format.h>

#include <chrono>

#include "driver/threads.hpp"
#include "fuzz/campaign.hpp"
#include "fuzz/differential.hpp"
#include "fuzz/explain.hpp"
#include "fuzz/planted/faults.hpp"
#include "fuzz/shrink.hpp"

// usage: planted_faults [SEED]
// Plants each fault in turn, and requires the general fuzzer to catch it and to shrink it.
namespace exactq::fuzz::planted {
namespace {

// Counts of graphs, and not times, so that the outcome is the same on every machine.
constexpr uint64_t kMostGraphs = 50000;
constexpr uint64_t kControlGraphs = 2000;
constexpr size_t kMostNodes = 6;

class FaultyEngine : public Candidate {
 public:
  FaultyEngine(Program& program, const Fault& fault)
      : program_(program), fault_(fault), engine_(program.make_engine(best_isa())) {}

  std::string_view name() const override { return fault_.name; }

  Tensor run_region(size_t region, const Tensors& tensors) override {
    const Tensor faulty = fault_.run_region(program_, region, tensors);
    return faulty ? faulty : engine_->run_stage(region, tensors);
  }

  // The faults are each within a region.
  std::vector<Tensor> run(const std::vector<Tensor>& inputs) override {
    return engine_->run(inputs);
  }

 private:
  Program& program_;
  const Fault& fault_;
  std::unique_ptr<engine::Engine> engine_;
};

// Prints a line of the table, and says whether the outcome is the required one.
bool hunt(const Fault& fault, uint64_t seed) {
  const auto plant = [&](Program& program) {
    Candidates candidates;
    candidates.push_back(std::make_unique<FaultyEngine>(program, fault));
    return candidates;
  };
  const Judge judge = differential_judge(plant, 0);
  const auto start = std::chrono::steady_clock::now();
  Reach reach;
  std::optional<Finding> finding;
  uint64_t graphs = 0;
  while (!finding && graphs < (fault.is_control ? kControlGraphs : kMostGraphs))
    finding = judge(sample_of(seed, graphs++), reach);
  const std::chrono::duration<double> time = std::chrono::steady_clock::now() - start;

  fmt::print("{:<46}{:>7}{:>9.3f}", fault.name, graphs, time.count());
  if (!finding) {
    fmt::print("  {}\n", fault.is_control ? "a control, with no finding" : "MISSED");
    return fault.is_control;
  }
  const Finding shrunk = shrink(*finding, judge);
  const size_t nodes = shrunk.sample.model.nodes.size();
  const bool is_right =
      !fault.is_control && shrunk.kind == Finding::Mismatch && nodes <= kMostNodes;
  fmt::print("{:>7}{:>7}  {}{}\n", finding->sample.model.nodes.size(), nodes,
             is_right ? "" : "FAILED: ", shrunk.cause);
  if (!is_right) fmt::print("  {}\n", fmt::join(listing_of(shrunk.sample), "\n  "));
  return is_right;
}

int run(uint64_t seed) {
  int failures = 0;
  fmt::print("{:<46}{:>7}{:>9}{:>7}{:>7}\n", "fault", "graphs", "seconds", "nodes", "shrunk");
  with_threads(1, [&] {
    for (const std::vector<Fault>& faults : {graph_faults(), arithmetic_faults()}) {
      for (const Fault& fault : faults) failures += hunt(fault, seed) ? 0 : 1;
    }
  });
  return failures == 0 ? 0 : 1;
}

}  // namespace
}  // namespace exactq::fuzz::planted

int main(int count, char** arguments) {
  return exactq::fuzz::planted::run(count > 1 ? std::strtoull(arguments[1], nullptr, 10) : 0);
}
