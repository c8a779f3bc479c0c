#pragma once

#include <memory>
#include <vector>

#include "driver/check_results.hpp"
#include "graph/model.hpp"

namespace exactq {

namespace judging {
class Trial;
}

// The oracle's outputs for a model on one set of inputs, to hold other outputs to. Inputs and
// outputs are in the model's order. A verdict is "tested" or "refuted", or "undecided" where ONNX
// allows both results.
class Reference {
 public:
  // Runs the oracle.
  Reference(Model model, std::vector<Tensor> inputs);

  const std::vector<Tensor>& outputs() const { return outputs_; }

  // Any difference refutes. Both zeros are equal, as are all NaNs.
  Check compare(const std::vector<Tensor>& outputs) const;

  // As `check` judges a runtime: an element is wrong only if it is beyond both `max_ulp` and the
  // error that an evaluation in the model's floats can have. Beyond the error that it typically
  // has, the verdict is "undecided".
  Check judge(const std::vector<Tensor>& outputs, int64_t max_ulp) const;

 private:
  std::shared_ptr<const judging::Trial> trial_;
  std::vector<Tensor> outputs_;
};

}  // namespace exactq
