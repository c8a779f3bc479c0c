#include "engine/lookup.hpp"

namespace exactq::engine {
namespace {

// The strides are those of the first position, of the second, and from one element to the next.
template <class T>
void gather(const T* entries, const int32_t* first, const int32_t* second, const Dims& strides,
            int64_t count, T* __restrict to) {
  const int64_t first_stride = strides[0];
  const int64_t second_stride = strides[1];
  const int64_t channel_stride = strides[2];
  for (int64_t i = 0; i < count; ++i) {
    to[i] = entries[first[i] * first_stride + second[i] * second_stride + i * channel_stride];
  }
}

}  // namespace

Lookup::Lookup(Workspace& workspace, const plan::Step& step, const Tensor& entries,
               std::vector<Range> operand_ranges)
    : shape_(step.shape), ranges_(std::move(operand_ranges)) {
  const Shape& axes = entries.shape();
  const auto operand_count = static_cast<int>(ranges_.size());
  channel_strides_ = stretched_strides(Shape(axes.begin() + operand_count, axes.end()), shape_);
  for (int i = 0; i < operand_count; ++i) operand_strides_.push_back(split_at(axes, i).inner);

  channels_ = operand_strides_.back();

  const View given = view_of(entries.reshaped({entries.size() / channels_, channels_}));
  const Encoding encoding =
      step.domain == plan::Domain::Integer ? encoding_for(step.range) : given.encoding;
  entries_ = view_of(Tensor(encoding.type, {given.shape[0], channels_}));
  entries_.encoding = encoding;
  // Each channel's entries together.
  entries_.strides = {1, given.shape[0]};
  for (int64_t& stride : operand_strides_) stride /= channels_;
  for (int64_t& stride : channel_strides_) stride *= given.shape[0];
  workspace.copy(given, entries_);
  if (operand_count == 2 && channels_ == 1 && entries_.holds_bytes() && axes[0] <= 256 &&
      axes[1] <= 256) {
    stretches_ = find_stretches(static_cast<uint8_t>(step.range.high + encoding.zero_point));
  }
}

std::optional<Lookup::Stretches> Lookup::find_stretches(uint8_t inside) const {
  const int64_t length = operand_strides_[0];
  Stretches found{.outside = static_cast<uint8_t>(inside - 1)};
  for (int64_t row = 0; row < entries_.size() / length; ++row) {
    const std::span<const uint8_t> all(entries_.bytes() + row * length, length);
    const auto is_outside = [&](uint8_t entry) { return entry == found.outside; };
    const auto first = std::ranges::find_if_not(all, is_outside);
    const auto end = std::find_if(first, all.end(), [&](uint8_t entry) { return entry != inside; });
    if (!std::all_of(end, all.end(), is_outside) || end - first > UINT8_MAX) return std::nullopt;
    found.starts[row] = static_cast<uint8_t>(first - all.begin());
    found.lengths[row] = static_cast<uint8_t>(end - first);
  }
  return found;
}

// Two tables of 256 bytes stay in registers, where the whole one would not stay in the cache.
void Lookup::look_up_stretches(const kernels::Kernels& kernels, std::array<const uint8_t*, 2> codes,
                               std::array<uint8_t, 2> origins, int64_t count,
                               uint8_t* __restrict entries) const {
  constexpr int64_t kChunk = 2048;
  alignas(64) std::array<uint8_t, kChunk + kernels::kSlack> rows{};
  alignas(64) std::array<uint8_t, kChunk> starts;
  alignas(64) std::array<uint8_t, kChunk> lengths;
  const uint8_t outside = stretches_->outside;
  for (int64_t done = 0; done < count; done += kChunk) {
    const int64_t size = std::min(kChunk, count - done);
    for (int64_t i = 0; i < size; ++i) rows[i] = codes[0][done + i] - origins[0];
    kernels.look_up(stretches_->starts.data(), rows.data(), size, starts.data());
    kernels.look_up(stretches_->lengths.data(), rows.data(), size, lengths.data());
    for (int64_t i = 0; i < size; ++i) {
      const uint8_t along = codes[1][done + i] - origins[1] - starts[i];
      entries[done + i] = outside + (along < lengths[i] ? 1 : 0);
    }
  }
}

// It needs long rows that share a table. Making them by a transpose is quicker than a gather.
bool Lookup::suits_byte_kernel() const {
  constexpr int64_t kLongRow = 48;
  int64_t row = 1;
  for (int axis = shape_.rank(); axis-- > 0 && channel_strides_[axis] == 0;) row *= shape_[axis];
  return ranges_.size() == 1 && entries_.holds_bytes() && entries_.shape[0] <= 256 &&
         (channels_ == 1 || row >= kLongRow);
}

View Lookup::run(Workspace& workspace, std::span<const View> operands) const {
  if (suits_byte_kernel()) return run_on_bytes(workspace, operands.front());
  View result = workspace.allocate(entries_.encoding, shape_, order_for(shape_, operands));
  if (run_on_pairs(workspace, operands, result)) return result;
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
  const View bytes = workspace.as_bytes(operand, ranges_.front()).broadcast_to(shape_);
  const Order order = channels_ == 1 ? bytes.order() : row_major(shape_.rank());
  const View codes = workspace.dense(bytes, bytes.encoding, order);
  View result = workspace.allocate(entries_.encoding, shape_, order);
  // The entries go where their codes are. Those that no code can reach are left out.
  const int64_t first_code = ranges_.front().low + codes.encoding.zero_point;
  const int64_t begin = std::clamp<int64_t>(first_code, 0, 256);
  const int64_t end = std::clamp<int64_t>(first_code + entries_.shape[0], 0, 256);

  Tiling tiling(result);
  tiling.include(channel_strides_);
  tiling.for_each(0.02, [&](const Tile& tile) {
    std::array<uint8_t, 256> table{};
    for (int64_t row = 0; row < tile.extent.rows; ++row) {
      const Tile line = tile.part(row, 0, tile.extent.columns);
      const int64_t offset = line.offset(result.strides);
      std::copy_n(entries_.bytes() + line.offset(channel_strides_) + (begin - first_code),
                  end - begin, table.begin() + begin);
      workspace.kernels().look_up(table.data(), codes.bytes() + offset, line.extent.columns,
                                  result.bytes() + offset);
    }
  });
  return result;
}

bool Lookup::run_on_pairs(Workspace& workspace, std::span<const View> operands,
                          const View& result) const {
  Tiling tiling(result);
  const auto suits = [&](const View& view) {
    return view.holds_bytes() && tiling.has_whole_rows(view);
  };
  if (operands.size() != 2 || channels_ != 1 || !entries_.holds_bytes() ||
      entries_.size() > 1 << 16 || !std::ranges::all_of(operands, suits)) {
    return false;
  }
  std::array<View, 2> codes;
  uint64_t origin = 0;
  std::array<uint8_t, 2> origins{};
  for (size_t i = 0; i < codes.size(); ++i) {
    codes[i] = workspace.align_with(result, workspace.as_unsigned(operands[i]));
    tiling.include(codes[i].strides);
    origins[i] = static_cast<uint8_t>(ranges_[i].low + codes[i].encoding.zero_point);
    origin += (ranges_[i].low + codes[i].encoding.zero_point) * operand_strides_[i];
  }
  const kernels::PairTable table{entries_.bytes(), static_cast<uint16_t>(operand_strides_[0]),
                                 static_cast<uint16_t>(origin)};
  tiling.for_each(0.25, [&](const Tile& tile) {
    for (int64_t row = 0; row < tile.extent.rows; ++row) {
      const Tile line = tile.part(row, 0, tile.extent.columns);
      const auto start = [&](const View& view) { return view.bytes() + line.offset(view.strides); };
      if (stretches_ && line.extent.columns >= 256) {
        look_up_stretches(workspace.kernels(), {start(codes[0]), start(codes[1])}, origins,
                          line.extent.columns, start(result));
        continue;
      }
      workspace.kernels().look_up_pairs(table, start(codes[0]), start(codes[1]),
                                        line.extent.columns, start(result));
    }
  });
  return true;
}

void Lookup::run_on_tile(const kernels::Kernels& kernels, const Tile& tile,
                         std::span<const View> operands, const View& result) const {
  constexpr int64_t kChunk = 1024;
  std::array<std::array<int32_t, kChunk>, 2> positions;
  const Dims strides{operand_strides_[0], operands.size() == 2 ? operand_strides_[1] : 0,
                     tile.column_stride(channel_strides_)};
  for (int64_t row = 0; row < tile.extent.rows; ++row) {
    for (int64_t column = 0; column < tile.extent.columns; column += kChunk) {
      const Tile chunk = tile.part(row, column, std::min(kChunk, tile.extent.columns - column));
      for (size_t i = 0; i < operands.size(); ++i) {
        kernels.convert(chunk.extent, chunk.operand(operands[i]),
                        {positions[i].data(), kernels::Element::Int32, 0});
      }
      with_storage_type(entries_.encoding.type, [&]<class T>(T) {
        gather(reinterpret_cast<const T*>(entries_.data) + chunk.offset(channel_strides_),
               positions[0].data(), positions[operands.size() - 1].data(), strides,
               chunk.extent.columns, static_cast<T*>(chunk.result(result).data));
      });
    }
  }
}

}  // namespace exactq::engine
