#pragma once

#include "engine/workspace.hpp"
#include "rewriter/plan/plan.hpp"

namespace exactq::engine {

// Carries out a Table step.
class Lookup {
 public:
  Lookup(Workspace& workspace, const plan::Step& step, const Tensor& entries,
         std::vector<Range> operand_ranges);

  View run(Workspace& workspace, std::span<const View> operands) const;

 private:
  bool suits_byte_kernel() const;
  View run_on_bytes(Workspace& workspace, const View& operand) const;
  bool run_on_pairs(Workspace& workspace, std::span<const View> operands, const View& result) const;
  void run_on_tile(const kernels::Kernels& kernels, const Tile& tile,
                   std::span<const View> operands, const View& result) const;

  Dims shape_;
  std::vector<Range> ranges_;
  View entries_;  // In the result's encoding.
  int64_t channels_;
  Dims operand_strides_;
  Dims channel_strides_;
};

}  // namespace exactq::engine
