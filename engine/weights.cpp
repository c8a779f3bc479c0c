#include "engine/weights.hpp"

#include <bit>
#include <utility>

#include "engine/parallel.hpp"

namespace exactq::engine {
namespace {

static_assert(std::endian::native == std::endian::little, "an integer's low byte comes first");

// What to take off the integers so that they are int8.
std::optional<int32_t> offset_into_int8(Range range) {
  if (range_of(DataType::Int8).contains(range)) return 0;
  range = with_zero(range);
  if (range.high - range.low > 255) return std::nullopt;
  return static_cast<int32_t>(range.low + 128);
}

int64_t matrix_offset(const WeightLayout& layout, int64_t matrix) {
  return dot(coordinates_at(matrix, layout.matrices), layout.matrix_strides);
}

Range column_range(const View& weights, const WeightLayout& layout, int64_t offset) {
  return with_storage_type(weights.encoding.type, [&]<class T>(T) {
    const T* column = reinterpret_cast<const T*>(weights.data) + offset;
    Range range;
    for (const int64_t k : layout.depth) {
      if (k < 0) continue;
      const int64_t weight =
          static_cast<int64_t>(column[k * layout.depth_stride]) - weights.encoding.zero_point;
      range = {std::min(range.low, weight), std::max(range.high, weight)};
    }
    return range;
  });
}

// Empty if all are zero.
std::optional<std::vector<int32_t>> column_offsets(const View& weights, Range range,
                                                   bool is_constant, const WeightLayout& layout) {
  const std::optional<int32_t> shared = offset_into_int8(range);
  std::vector<int32_t> offsets;
  if (shared == 0) return offsets;
  const int64_t count = layout.matrices.product() * layout.columns;
  if (!is_constant) {
    if (!shared) return std::nullopt;
    return std::vector<int32_t>(count + kernels::kSlack, *shared);
  }
  offsets.resize(count + kernels::kSlack);
  for (int64_t i = 0; i < count; ++i) {
    const int64_t first =
        matrix_offset(layout, i / layout.columns) + i % layout.columns * layout.column_stride;
    const std::optional<int32_t> offset = offset_into_int8(column_range(weights, layout, first));
    if (!offset) return std::nullopt;
    offsets[i] = *offset;
  }
  if (std::ranges::count(offsets, 0) == std::ssize(offsets)) offsets.clear();
  return offsets;
}

// Panels of equal width, so that the last is not left with a sliver.
int64_t panel_columns_for(const kernels::Kernels& kernels, const WeightLayout& layout) {
  if (layout.depthwise) return kernels.depthwise_columns;
  const int64_t panels = ceil_divide(layout.columns, kernels.max_panel_columns);
  return round_up(ceil_divide(layout.columns, panels), kernels.lanes);
}

}  // namespace

std::optional<PackedWeights> PackedWeights::of(Workspace& workspace, const View& weights,
                                               Range range, bool is_constant,
                                               const WeightLayout& layout) {
  std::optional<std::vector<int32_t>> offsets = column_offsets(weights, range, is_constant, layout);
  if (!offsets) return std::nullopt;
  PackedWeights packed;
  packed.offsets_ = *std::move(offsets);
  packed.columns_ = layout.columns;
  packed.panel_columns_ = panel_columns_for(workspace.kernels(), layout);
  packed.column_bytes_ = std::ssize(layout.depth);
  const int64_t bytes = layout.matrices.product() *
                        round_up(layout.columns, packed.panel_columns_) * packed.column_bytes_;
  packed.panels_ = is_constant ? allocate_memory(bytes) : workspace.take(bytes);
  packed.pack(workspace, weights, layout);
  packed.sum_columns(workspace.kernels(), layout);
  return packed;
}

void PackedWeights::pack(Workspace& workspace, const View& weights, const WeightLayout& layout) {
  // The packed weight fits a byte, so the low byte of its code decides it.
  const int64_t size = element_size(weights.encoding.type);
  std::vector<int64_t> depth(layout.depth.size());
  std::ranges::transform(layout.depth, depth.begin(),
                         [&](int64_t k) { return k < 0 ? k : k * layout.depth_stride * size; });
  const int64_t panels = ceil_divide(columns_, panel_columns_);
  const int64_t count = layout.matrices.product() * panels;
  const int threads =
      threads_for(0.3 * static_cast<double>(count * panel_columns_ * column_bytes_));
  parallel_for(count, threads, [&](int64_t begin, int64_t end) {
    std::array<uint8_t, kernels::kSlack> amounts{};
    for (int64_t panel = begin; panel < end; ++panel) {
      const int64_t matrix = panel / panels;
      const int64_t first = panel % panels * panel_columns_;
      const int64_t columns = std::min(panel_columns_, columns_ - first);
      for (int64_t i = 0; i < columns; ++i) {
        const int64_t offset = offsets_.empty() ? 0 : offsets_[matrix * columns_ + first + i];
        amounts[i] = static_cast<uint8_t>(-weights.encoding.zero_point - offset);
      }
      workspace.kernels().pack(
          {weights.bytes() + (matrix_offset(layout, matrix) + first * layout.column_stride) * size,
           depth.data(), column_bytes_ / kernels::kQuad, columns, layout.column_stride * size,
           amounts.data(), panel_columns_,
           reinterpret_cast<int8_t*>(panels_.get()) + panel * panel_columns_ * column_bytes_});
    }
  });
  if (offsets_.empty()) return;
  ones_.resize(panel_columns_ * column_bytes_);
  for (int64_t k = 0; k < column_bytes_; ++k) {
    int8_t* const row = &ones_[k / kernels::kQuad * kernels::kQuad * panel_columns_];
    for (int64_t column = 0; column < panel_columns_; ++column) {
      row[column * kernels::kQuad + k % kernels::kQuad] = depth[k] < 0 ? 0 : 1;
    }
  }
}

// As the product of a row of ones.
void PackedWeights::sum_columns(const kernels::Kernels& kernels, const WeightLayout& layout) {
  const int64_t matrices = layout.matrices.product();
  initial_.resize(matrices * columns_ + kernels::kSlack);
  column_sums_.resize(initial_.size());
  const std::vector<uint8_t> codes(columns_ + kernels::kSlack, 1);
  const std::vector<int64_t> taps(column_bytes_ / (layout.depthwise ? 1 : kernels::kQuad));
  const int64_t origin = 0;
  for (int64_t matrix = 0; matrix < matrices; ++matrix) {
    kernels::Product task = product(matrix, 0, columns_);
    task.windows = {codes.data(), &origin, 1, taps.data(), std::ssize(taps)};
    task.sink = {&column_sums_[matrix * columns_], &origin};
    (layout.depthwise ? kernels.multiply_depthwise : kernels.multiply)(task);
  }
}

void PackedWeights::set_code_zero_point(int64_t zero_point) {
  if (std::exchange(code_zero_point_, zero_point) == zero_point) return;
  std::ranges::transform(column_sums_, initial_.begin(),
                         [&](int32_t sum) { return static_cast<int32_t>(-zero_point * sum); });
}

kernels::Product PackedWeights::product(int64_t matrix, int64_t first_column,
                                        int64_t columns) const {
  const int64_t packed_column = matrix * round_up(columns_, panel_columns_) + first_column;
  const int64_t column = matrix * columns_ + first_column;
  return {.columns = columns,
          .weights = reinterpret_cast<const int8_t*>(panels_.get()) + packed_column * column_bytes_,
          .panel_columns = panel_columns_,
          .initial = &initial_[column],
          .weight_offsets = offsets_.empty() ? nullptr : &offsets_[column],
          .ones = ones_.data()};
}

std::vector<View> byte_planes(Workspace& workspace, const View& view, Range range) {
  if (view.holds_bytes()) {
    const int64_t zero_point = unsigned_encoding(view).zero_point;
    if (zero_point >= 0 && zero_point <= 255) return {view};
  }
  // As unsigned codes, each of whose bytes has a byte of the zero point for its own.
  range = with_zero(range);
  const int64_t count = std::max<int64_t>(
      ceil_divide(std::bit_width(static_cast<uint64_t>(range.high - range.low)), 8), 1);
  using enum DataType;
  const DataType type = count == 1 ? UInt8 : count == 2 ? UInt16 : UInt32;
  View plane = workspace.dense(view, {type, -range.low}, view.order());
  for (int64_t& stride : plane.strides) stride *= element_size(type);
  std::vector<View> planes;
  for (int64_t i = 0; i < count; ++i, ++plane.data) {
    plane.encoding = {UInt8, -range.low >> (8 * i) & 0xFF};
    planes.push_back(plane);
  }
  return planes;
}

}  // namespace exactq::engine
