#pragma once

#include <memory>
#include <string>
#include <vector>

#include "graph/model.hpp"
#include "kernels/isa.hpp"

namespace exactq {

enum class EngineKind : uint8_t { Kernels, Oracle };

struct SessionOptions {
  EngineKind engine = EngineKind::Kernels;
  Isa isa = best_isa();
};

struct NamedTensor {
  std::string name;
  Tensor tensor;
};

// Runs a model. It is lowered on the first run, and again when the inputs' shapes change.
class Session {
 public:
  explicit Session(Model model, SessionOptions options = {});
  ~Session();

  // Inputs and outputs are in the model's order.
  std::vector<Tensor> run(const std::vector<Tensor>& inputs);

 private:
  struct State;
  std::unique_ptr<State> state_;
};

}  // namespace exactq
