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
  // A table of two operands with two entries, of which each row has one in a single stretch, as a
  // comparison's has. Rows and stretches are counted from the operands' lowest values.
  struct Stretches {
    std::array<uint8_t, 256> starts{};
    std::array<uint8_t, 256> lengths{};
    uint8_t outside = 0;  // The entry inside is one more.
  };
  std::optional<Stretches> find_stretches(uint8_t inside) const;
  void look_up_stretches(const kernels::Kernels& kernels, std::array<const uint8_t*, 2> codes,
                         std::array<uint8_t, 2> origins, int64_t count, uint8_t* entries) const;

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
  std::optional<Stretches> stretches_;
};

}  // namespace exactq::engine
