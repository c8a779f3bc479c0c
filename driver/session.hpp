#pragma once

#include <memory>
#include <mutex>
#include <string>
#include <vector>

#include "driver/results.hpp"
#include "graph/model.hpp"
#include "kernels/isa.hpp"

namespace exactq {

class Program;
namespace engine {
class Engine;
}

enum class EngineKind : uint8_t { Kernels, Oracle };

struct SessionOptions {
  EngineKind engine = EngineKind::Kernels;
  Isa isa = best_isa();
};

struct NamedTensor {
  std::string name;
  Tensor tensor;
};

// Runs a model. It is lowered on the first run, and again when the inputs' shapes change. Calls
// from several threads take turns.
class Session {
 public:
  explicit Session(Model model, SessionOptions options = {});
  ~Session();

  const Model& model() const { return model_; }

  // Inputs and outputs are in the model's order.
  std::vector<Tensor> run(const std::vector<Tensor>& inputs);

  // Every stored tensor of the model that is not a constant, the outputs included.
  std::vector<NamedTensor> run_keeping_all(const std::vector<Tensor>& inputs);

  // How the runs since the last change of shapes were computed. Nothing in it is proved.
  Execution execution() const;

 private:
  void prepare(const std::vector<Tensor>& inputs);

  Model model_;
  SessionOptions options_;
  mutable std::mutex mutex_;
  std::unique_ptr<Program> program_;
  std::unique_ptr<engine::Engine> engine_;
};

// Throws BadInput, naming the ISAs that there are, if this one cannot run here.
void check_available(Isa isa);

}  // namespace exactq
