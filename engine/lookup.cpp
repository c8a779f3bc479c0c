#include "engine/lookup.hpp"

#include "engine/parallel.hpp"

namespace exactq::engine {

Lookup::Lookup(Workspace& workspace, const plan::Step& step, const Tensor& entries,
               std::vector<Range> operand_ranges)
    : shape_(step.shape), ranges_(std::move(operand_ranges)) {
  const Shape& axes = entries.shape();
  const auto operand_count = static_cast<int>(ranges_.size());
  channel_strides_ = stretched_strides(Shape(axes.begin() + operand_count, axes.end()), shape_);
  for (int i = 0; i < operand_count; ++i) operand_strides_.push_back(split_at(axes, i).inner);

  entries_ = view_of(entries.reshaped({entries.size()}));
  if (step.domain != plan::Domain::Integer) return;
  const Encoding encoding = encoding_for(step.range);
  if (entries_.encoding.has_same_bits(encoding)) return;
  View encoded = view_of(Tensor(encoding.type, {entries.size()}));
  encoded.encoding = encoding;
  workspace.copy(entries_, encoded);
  entries_ = encoded;
}

View Lookup::run(Workspace& workspace, std::span<const View> operands) const {
  if (operands.size() == 1 && operand_strides_[0] == 1 && entries_.size() <= 256 &&
      entries_.holds_bytes()) {
    return run_on_bytes(workspace, operands.front()).broadcast_to(shape_);
  }
  View result = workspace.allocate(entries_.encoding, shape_, order_for(shape_, operands));
  Tiling tiling(result);
  tiling.include(channel_strides_);
  std::array<View, 2> positions;
  for (size_t i = 0; i < operands.size(); ++i) {
    positions[i] = workspace.align_with(result, operands[i]);
    positions[i].encoding.zero_point += ranges_[i].low;
    tiling.include(positions[i].strides);
  }
  tiling.for_each(0.5, [&](const Tile& tile) {
    run_on_tile(workspace.kernels(), tile, std::span(positions).first(operands.size()), result);
  });
  return result;
}

View Lookup::run_on_bytes(Workspace& workspace, const View& operand) const {
  const View bytes = workspace.as_bytes(operand, ranges_.front());
  const Order order = bytes.order();
  const View codes = workspace.dense(bytes, bytes.encoding, order);
  // The entries go where their codes are. Those that no code can reach are left out.
  std::array<uint8_t, 256> table{};
  const int64_t first_code = ranges_.front().low + codes.encoding.zero_point;
  const int64_t begin = std::clamp<int64_t>(first_code, 0, 256);
  const int64_t end = std::clamp<int64_t>(first_code + entries_.size(), 0, 256);
  std::copy_n(entries_.bytes() + (begin - first_code), end - begin, table.begin() + begin);

  View result = workspace.allocate(entries_.encoding, codes.shape, order);
  parallel_for(codes.size(), threads_for(0.02 * static_cast<double>(codes.size())),
               [&](int64_t first, int64_t last) {
                 workspace.kernels().look_up(table.data(), codes.bytes() + first, last - first,
                                             result.bytes() + first);
               });
  return result;
}

void Lookup::run_on_tile(const kernels::Kernels& kernels, const Tile& tile,
                         std::span<const View> operands, const View& result) const {
  constexpr int64_t kChunk = 256;
  std::array<std::array<int32_t, kChunk>, 2> positions;
  const int64_t first_stride = operand_strides_[0];
  const int64_t second_stride = operands.size() == 2 ? operand_strides_[1] : 0;
  const std::array<int32_t, kChunk>& second = positions[operands.size() - 1];
  const int64_t channel_stride = tile.column_stride(channel_strides_);
  for (int64_t row = 0; row < tile.extent.rows; ++row) {
    for (int64_t column = 0; column < tile.extent.columns; column += kChunk) {
      const Tile chunk = tile.part(row, column, std::min(kChunk, tile.extent.columns - column));
      for (size_t i = 0; i < operands.size(); ++i) {
        kernels.convert(chunk.extent, chunk.operand(operands[i]),
                        {positions[i].data(), kernels::Element::Int32, 0});
      }
      with_storage_type(entries_.encoding.type, [&]<class T>(T) {
        const T* entries =
            reinterpret_cast<const T*>(entries_.data) + chunk.offset(channel_strides_);
        T* to = static_cast<T*>(chunk.result(result).data);
        for (int64_t i = 0, count = chunk.extent.columns; i < count; ++i) {
          to[i] = entries[positions[0][i] * first_stride + second[i] * second_stride +
                          i * channel_stride];
        }
      });
    }
  }
}

}  // namespace exactq::engine
