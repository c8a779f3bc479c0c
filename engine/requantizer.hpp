#pragma once

#include <memory>
#include <variant>

#include "engine/fitting.hpp"
#include "engine/rounding_table.hpp"
#include "engine/workspace.hpp"

namespace exactq::engine {

// Carries out a Requantize, by itself or as the end of a product.
class Requantizer {
 public:
  Requantizer(std::shared_ptr<const plan::Requantize> requantize,
              const std::vector<Range>& operand_ranges, const Dims& shape, Range range);

  // An Affine with whole coefficients, as a Requantize that never rounds.
  static std::unique_ptr<Requantizer> of_affine(const op::Affine& affine,
                                                const std::vector<Range>& operand_ranges,
                                                const Dims& shape, Range range);

  Encoding encoding() const { return encoding_; }

  // Null unless the result is bytes, and the channels vary along no other axis than this.
  const kernels::ByteRounding* byte_rounding(int column_axis) const;

  // Only if there is such a rounding, of one operand.
  FitTable fit(const kernels::Kernels& kernels) const {
    return {kernels, *requantize_, byte_table_->rounding(), exact_.magnitudes().front()};
  }
  int64_t channel_count() const { return std::ssize(requantize_->channels.values); }

  View run(Workspace& workspace, std::span<const View> operands) const;

  // With the weighted sum of int32 parts as the one operand. Nothing unless the estimate is
  // float64, in which that sum must be exact.
  std::optional<View> run_on_parts(Workspace& workspace, std::span<const View> parts,
                                   std::span<const int64_t> weights) const;

  // With the product of two factors as the one operand. Nothing if no kernel does that.
  std::optional<View> run_on_product(Workspace& workspace, std::span<const View> factors) const;

 private:
  using Table = std::variant<RoundingTable<float>, RoundingTable<double>>;

  Table make_table(Range range) const;
  kernels::Settler settler() const;
  View allocate_result(Workspace& workspace, std::span<const View> operands) const;
  bool run_on_bytes(Workspace& workspace, kernels::ByteRequantization::Kind kind,
                    std::span<const View> operands, const View& result) const;
  void run_on_any(Workspace& workspace, std::span<const View> operands, const View& result,
                  std::span<const int64_t> part_weights = {}) const;

  std::shared_ptr<const plan::Requantize> requantize_;
  Dims shape_;
  Dims channel_strides_;
  Encoding encoding_;
  ExactRounding exact_;
  Table table_;
  std::optional<ByteRoundingTable> byte_table_;
};

}  // namespace exactq::engine
