#pragma once

#include <optional>
#include <variant>
#include <vector>

#include "engine/engine.hpp"
#include "engine/general/chunks.hpp"

namespace exactq::engine {

// Stages that each apply one elementwise operator to stored float32 of one shape, and whose results
// only the last lets out. They run together, a chunk at a time, each with its own rounding.
class FloatChain {
 public:
  // No stage is in two of them.
  static std::vector<FloatChain> find(const Graph& graph, const std::vector<Stage>& stages);

  const std::vector<size_t>& stages() const { return stages_; }  // Ascending.

  // The last stage's output. Nothing if some element is a close call or NaN; the stages must then
  // run one by one. `values` has the run-time inputs of all of them.
  std::optional<View> run(Workspace& workspace, const std::vector<View>& values) const;

 private:
  // Converts a value that is not the chain's own to float32.
  struct Read {
    ValueId value;
  };
  using Operation = std::variant<Read, const Operator*, kernels::real::FloatFunction>;
  struct Link {
    Operation operation;
    std::vector<int> operands;
  };
  class Builder;
  class Pass;

  const Graph* graph_ = nullptr;
  Shape shape_;
  std::vector<size_t> stages_;
  std::vector<Link> links_;
  std::vector<int> buffers_;  // By link.
};

}  // namespace exactq::engine
