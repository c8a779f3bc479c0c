#include "engine/guard.hpp"

#include <cstring>

namespace exactq::engine {
namespace {

plan::Step flag_step(const Shape& shape) { return {.shape = shape, .range = {0, 1}}; }

Tensor any_along_first_axis(const Tensor& flags) {
  Tensor any =
      Tensor::zeros(DataType::UInt8, Shape(flags.shape().begin() + 1, flags.shape().end()));
  const std::span<uint8_t> columns = any.elements<uint8_t>();
  for (auto rest = flags.elements<uint8_t>(); !rest.empty(); rest = rest.subspan(columns.size())) {
    std::ranges::transform(columns, rest, columns.begin(), std::bit_or<uint8_t>());
  }
  return any;
}

bool finds_flag(Workspace& workspace, const Lookup& flags, std::span<const View> operands) {
  const View met = flags.run(workspace, operands);
  const View codes = workspace.dense(met, {DataType::UInt8, 0}, met.order());
  return std::memchr(codes.data, 1, codes.size()) != nullptr;
}

}  // namespace

Guard::Guard(Workspace& workspace, const Shape& shape, const Tensor& meaningless,
             const std::vector<Range>& operand_ranges)
    : flags_(workspace, flag_step(shape), meaningless, operand_ranges) {
  if (operand_ranges.size() == 2 && element_size(meaningless.type()) == 1) {
    suspects_.emplace(workspace, flag_step(shape), any_along_first_axis(meaningless),
                      std::vector{operand_ranges.back()});
  }
}

bool Guard::is_met(Workspace& workspace, std::span<const View> operands) const {
  if (suspects_ && !finds_flag(workspace, *suspects_, operands.last(1))) return false;
  return finds_flag(workspace, flags_, operands);
}

}  // namespace exactq::engine
