#include "driver/session.hpp"
#include "fuzz/differential.hpp"

namespace exactq::fuzz {
namespace {

class EngineCandidate : public Candidate {
 public:
  EngineCandidate(Program& program, Isa isa) : isa_(isa), engine_(program.make_engine(isa)) {}

  std::string_view name() const override { return name_of(isa_); }
  Tensor run_region(size_t region, const Tensors& tensors) override {
    return engine_->run_stage(region, tensors);
  }
  std::vector<Tensor> run(const std::vector<Tensor>& inputs) override {
    return engine_->run(inputs);
  }

 private:
  Isa isa_;
  std::unique_ptr<engine::Engine> engine_;
};

}  // namespace

CandidateMaker engines_on(std::vector<Isa> isas) {
  for (const Isa isa : isas) check_available(isa);
  return [isas = std::move(isas)](Program& program) {
    Candidates engines;
    for (const Isa isa : isas) engines.push_back(std::make_unique<EngineCandidate>(program, isa));
    return engines;
  };
}

}  // namespace exactq::fuzz
