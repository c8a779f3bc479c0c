#pragma once

#include "engine/contraction.hpp"
#include "engine/requantizer.hpp"

namespace exactq::engine {

// Carries out a contraction. Operands wider than a byte are split into planes of bytes.
class Product {
 public:
  Product(std::unique_ptr<Contraction> contraction, const plan::Plan& plan, const plan::Step& step);

  // Whether constant weights have been packed, so that `run` needs none.
  bool has_weights() const { return weights_are_constant_ && !planes_.empty(); }
  void set_weights(Workspace& workspace, const View& weights, bool is_constant);
  void adopt_weights(Product& same);

  // The sums, or if there is a requantizer what that makes of them.
  View run(Workspace& workspace, const View& input, const Requantizer* requantizer);

 private:
  using Plane = std::vector<PackedWeights>;  // For each pass.

  std::optional<Plane> pack(Workspace& workspace, const View& weights, Range range) const;
  // `sink` says only how to round.
  View multiply(Workspace& workspace, const View& source, Plane& plane, Encoding encoding,
                kernels::Sink sink) const;
  void run_pass(const kernels::Kernels& kernels, const Pass& pass, const PackedWeights& weights,
                const View& source, const View& result, kernels::Sink sink) const;
  bool is_worth_fitting(const Requantizer& requantizer) const;
  View sum_planes(Workspace& workspace, const std::vector<View>& inputs,
                  const Requantizer* requantizer);

  std::unique_ptr<Contraction> contraction_;
  Dims shape_;
  Range range_;
  Range input_range_;
  Range weight_range_{1, 1};
  bool may_run_once_;  // Until its second run, if the plan is for run-time parameters.
  bool weights_are_constant_ = false;
  std::vector<Plane> planes_;
  std::optional<FitTable> fit_;
};

}  // namespace exactq::engine
