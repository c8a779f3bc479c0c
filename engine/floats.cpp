#include "engine/floats.hpp"

#include <atomic>
#include <cmath>

#include "engine/parallel.hpp"

namespace exactq::engine {
namespace {

const float* floats_of(const View& view) { return reinterpret_cast<const float*>(view.data); }

int64_t only_integer(const Workspace& workspace, const View& view) {
  int64_t value = 0;
  workspace.kernels().convert({1, 1},
                              {view.data, view.encoding.element(), view.encoding.zero_point, 0, 1},
                              {&value, kernels::Element::Int64, 0});
  return value;
}

}  // namespace

bool can_quantize(const op::Quantize& op, std::span<const View> operands, DataType type) {
  constexpr DataType kFloat = DataType::Float32;
  const View& scale = operands[1];
  return op.precision == kFloat && operands[0].encoding.type == kFloat &&
         scale.encoding.type == kFloat && scale.size() == 1 && std::isfinite(*floats_of(scale)) &&
         *floats_of(scale) != 0 && is_integer(type) && element_size(type) == 1;
}

std::optional<View> quantize(Workspace& workspace, std::span<const View> operands, DataType type) {
  const Order order = operands[0].order();
  const View values = workspace.dense(operands[0], operands[0].encoding, order);
  const Range range = range_of(type);
  const Encoding encoding = encoding_for(range);
  const float scale = *floats_of(operands[1]);
  const kernels::ByteRange code_range{
      static_cast<int32_t>(only_integer(workspace, operands[2]) + encoding.zero_point),
      static_cast<uint8_t>(range.low + encoding.zero_point),
      static_cast<uint8_t>(range.high + encoding.zero_point)};
  View codes = workspace.allocate(encoding, values.shape, order);
  std::atomic<bool> has_nan = false;
  parallel_for(values.size(), threads_for(0.05 * static_cast<double>(values.size())),
               [&](int64_t begin, int64_t end) {
                 if (!workspace.kernels().quantize(floats_of(values) + begin, end - begin, scale,
                                                   code_range, codes.bytes() + begin)) {
                   has_nan = true;
                 }
               });
  if (has_nan) return std::nullopt;
  return codes;
}

// Floats mostly leave the graph, and codes are cheaper to transpose, so the result is row-major.
View dequantize(Workspace& workspace, const Array<float>& scale, const View& input,
                const Dims& shape) {
  View result = workspace.allocate({DataType::Float32, 0}, shape, row_major(shape.rank()));
  const View codes = workspace.align_with(result, input);
  const Dims scale_strides = stretched_strides(scale.shape, shape);
  Tiling tiling(result);
  tiling.include(codes.strides);
  tiling.include(scale_strides);
  tiling.for_each(0.1, [&](const Tile& tile) {
    const kernels::Result values = tile.result(result);
    workspace.kernels().dequantize(
        tile.extent, tile.operand(codes), &scale.values[tile.offset(scale_strides)],
        tile.row_stride(scale_strides), tile.column_stride(scale_strides),
        static_cast<float*>(values.data), values.row_stride);
  });
  return result;
}

}  // namespace exactq::engine
