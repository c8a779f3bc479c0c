#pragma once

#include <memory>
#include <vector>

#include "oracle/filters/dense_product.hpp"
#include "oracle/schedule.hpp"
#include "oracle/source.hpp"

namespace exactq::oracle {

class Settler;

// What a pass over whole tensors has computed for a step. Threads share it.
template <class Number>
struct Sweep {
  std::shared_ptr<Number[]> elements;  // If the step is kept.
  DenseProduct product;                // If it is a Contraction.
};

// A region's values in one number type, computed as they are asked for. For one thread.
template <class Number>
class Evaluation {
 public:
  // Kept values are read from `sweeps`, one for each step. Without them, each element of a kept
  // value is remembered when it is first computed.
  Evaluation(const Schedule& schedule, Settler& settler,
             std::span<const Sweep<Number>> sweeps = {});

  // An element, however long the chain of nodes behind it.
  Number at(int step, int64_t index);

  // With sweeps, whose chains are short: a step's own formula, and one of its operands.
  Source<Number>& formula(int step) { return *steps_[step].formula; }
  Source<Number>& operand(int step, int k) { return *operands_[steps_[step].first_operand + k]; }

 private:
  struct Step {
    std::unique_ptr<Source<Number>> formula;
    Source<Number>* reader;  // What the step's consumers call.
    size_t first_operand;
  };

  Source<Number>* own(std::unique_ptr<Source<Number>> source) {
    return owned_.emplace_back(std::move(source)).get();
  }

  std::vector<Step> steps_;
  std::vector<Source<Number>*> operands_;
  std::vector<std::unique_ptr<Source<Number>>> owned_;
  int depth_ = 0;  // Of the calls in progress, in steps.
};

}  // namespace exactq::oracle
