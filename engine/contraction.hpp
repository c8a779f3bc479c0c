#pragma once

#include <memory>

#include "engine/borders.hpp"
#include "engine/weights.hpp"
#include "rewriter/plan/plan.hpp"

namespace exactq::engine {

// A sweep with the terms of its sums, in the kernels' form.
struct Pass {
  Sweep sweep;
  std::vector<int64_t> taps;          // As kernels::Windows has them.
  std::vector<int64_t> depth;         // As WeightLayout has it.
  std::optional<BorderRows> borders;  // Only while the padding is the code 0.
};

// Independent products within one step: a convolution's groups, or a batch of matrices.
struct Batches {
  Dims shape;
  Dims source_strides;
  Dims result_strides;
  Dims matrix_strides;  // Count packed matrices.
  Dims channel_strides;
};

// How an operator's sums map to the kernels' rows, taps and columns.
class Contraction {
 public:
  // Null unless the step is a Conv, a MatMul or a sum over windows, and the kernels can take it.
  static std::unique_ptr<Contraction> of(const plan::Plan& plan, const plan::Step& step);
  virtual ~Contraction() = default;

  // The bytes as the passes read them: UInt8, with slack if they need it. This may adapt strides to
  // the view.
  virtual View source(Workspace& workspace, const View& bytes) = 0;

  // The weights in the shape that `layout` takes.
  virtual View arrange(Workspace& workspace, const View& weights) const = 0;
  virtual WeightLayout layout(const View& weights, const Pass& pass) const = 0;

  // Of the longest sum, in whole quads.
  int64_t depth() const;

  std::vector<Pass> passes;
  Batches batches;
  int64_t columns = 0;
  bool depthwise = false;
  // If the depthwise windows can slide: all of an image's, in place of the one pass's sweep.
  std::optional<kernels::Band> band;
  Order result_order;  // The columns are innermost.
};

}  // namespace exactq::engine
