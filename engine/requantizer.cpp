#include "engine/requantizer.hpp"

namespace exactq::engine {
namespace {

std::vector<int64_t> magnitudes_of(const std::vector<Range>& ranges) {
  std::vector<int64_t> magnitudes(ranges.size());
  std::ranges::transform(ranges, magnitudes.begin(), &Range::magnitude);
  return magnitudes;
}

bool suits_byte_kernel(const View& view) {
  return view.holds_bytes() && std::abs(view.encoding.zero_point) <= kernels::kByteZeroPointLimit;
}

}  // namespace

Requantizer::Requantizer(std::shared_ptr<const plan::Requantize> requantize,
                         const std::vector<Range>& operand_ranges, const Dims& shape, Range range)
    : requantize_(std::move(requantize)),
      shape_(shape),
      channel_strides_(stretched_strides(requantize_->channels.shape, shape)),
      encoding_(encoding_for(range)),
      exact_(*requantize_, magnitudes_of(operand_ranges)),
      table_(make_table(range)) {
  const auto* table = std::get_if<RoundingTable<float>>(&table_);
  if (table == nullptr || encoding_.type != DataType::UInt8) return;
  byte_table_ = ByteRoundingTable::of(
      table->rounding(settler()), std::ssize(requantize_->channels.values), exact_.magnitudes());
}

std::unique_ptr<Requantizer> Requantizer::of_affine(const op::Affine& affine,
                                                    const std::vector<Range>& operand_ranges,
                                                    const Dims& shape, Range range) {
  Shape channel_shape = affine.offset.shape;
  for (const Array<Rational>& scale : affine.scales) {
    channel_shape = broadcast(channel_shape, scale.shape).value();
  }
  std::vector<plan::Requantize::Channel> channels(element_count(channel_shape));
  double bound = 0;
  for (int64_t index = 0; index < std::ssize(channels); ++index) {
    plan::Requantize::Channel& channel = channels[index];
    channel.offset = affine.offset.at(index, channel_shape);
    channel.clamp = range;
    double sum = std::abs(channel.offset.get_d());
    for (size_t i = 0; i < affine.scales.size(); ++i) {
      channel.scales.push_back(affine.scales[i].at(index, channel_shape));
      sum +=
          std::abs(channel.scales[i].get_d()) * static_cast<double>(operand_ranges[i].magnitude());
    }
    bound = std::max(bound, sum);
  }
  const DataType precision = bound < 0x1p22 ? DataType::Float32 : DataType::Float64;
  return std::make_unique<Requantizer>(
      std::make_shared<plan::Requantize>(
          plan::Requantize{{std::move(channel_shape), std::move(channels)}, precision}),
      operand_ranges, shape, range);
}

Requantizer::Table Requantizer::make_table(Range range) const {
  if (requantize_->precision == DataType::Float32) {
    return RoundingTable<float>(*requantize_, exact_.magnitudes(), range, encoding_.zero_point);
  }
  return RoundingTable<double>(*requantize_, exact_.magnitudes(), range, encoding_.zero_point);
}

kernels::Settler Requantizer::settler() const {
  return {this, [](const void* context, int64_t channel, const int64_t* operands) {
            const auto& self = *static_cast<const Requantizer*>(context);
            return self.exact_.value(channel, operands) + self.encoding_.zero_point;
          }};
}

const kernels::ByteRounding* Requantizer::byte_rounding(int column_axis) const {
  for (int axis = 0; axis < shape_.rank(); ++axis) {
    if (axis != column_axis && channel_strides_[axis] != 0) return nullptr;
  }
  return byte_table_ ? &byte_table_->rounding() : nullptr;
}

View Requantizer::run(Workspace& workspace, std::span<const View> operands) const {
  using enum kernels::ByteRequantization::Kind;
  View result = allocate_result(workspace, operands);
  const bool done = (operands.size() == 1 && run_on_bytes(workspace, OneTerm, operands, result)) ||
                    (operands.size() == 2 && run_on_bytes(workspace, TwoTerms, operands, result));
  if (!done) run_on_any(workspace, operands, result);
  return result;
}

std::optional<View> Requantizer::run_on_parts(Workspace& workspace, std::span<const View> parts,
                                              std::span<const int64_t> weights) const {
  if (!std::holds_alternative<RoundingTable<double>>(table_)) return std::nullopt;
  View result = allocate_result(workspace, parts);
  run_on_any(workspace, parts, result, weights);
  return result;
}

std::optional<View> Requantizer::run_on_product(Workspace& workspace,
                                                std::span<const View> factors) const {
  View result = allocate_result(workspace, factors);
  if (run_on_bytes(workspace, kernels::ByteRequantization::Product, factors, result)) return result;
  return std::nullopt;
}

// In the operands' order, unless the channels' parameters cannot be read along its rows.
View Requantizer::allocate_result(Workspace& workspace, std::span<const View> operands) const {
  View result = workspace.allocate(encoding_, shape_, order_for(shape_, operands));
  const int axis = Tiling(result).column_axis();
  if (axis >= 0 && channel_strides_[axis] > 1) {
    result.strides = dense_strides(shape_, row_major(shape_.rank()));
  }
  return result;
}

bool Requantizer::run_on_bytes(Workspace& workspace, kernels::ByteRequantization::Kind kind,
                               std::span<const View> operands, const View& result) const {
  Tiling tiling(result);
  const int axis = tiling.column_axis();
  // Channels may also change from row to row, and each row is then a call of its own.
  const bool by_row =
      byte_table_ && axis >= 0 && byte_rounding(axis) == nullptr && channel_strides_[axis] == 0;
  const kernels::ByteRounding* rounding = by_row ? &byte_table_->rounding() : byte_rounding(axis);
  const auto fills_rows = [&](const View& view) { return tiling.has_whole_rows(view); };
  if (rounding == nullptr || !std::ranges::all_of(operands, suits_byte_kernel) ||
      !std::ranges::all_of(operands, fills_rows)) {
    return false;
  }
  std::array<View, 2> bytes;
  for (size_t i = 0; i < operands.size(); ++i) {
    bytes[i] = workspace.align_with(result, workspace.as_unsigned(operands[i]));
    tiling.include(bytes[i].strides);
  }
  tiling.include(channel_strides_);
  const auto run_tile = [&](const Tile& tile) {
    workspace.kernels().requantize_bytes(
        {kind,
         tile.extent,
         {tile.operand(bytes[0]), tile.operand(bytes[operands.size() - 1])},
         tile.offset(channel_strides_),
         tile.result(result),
         by_row},
        *rounding);
  };
  tiling.for_each(0.05, [&](const Tile& tile) {
    if (!by_row) return run_tile(tile);
    for (int64_t row = 0; row < tile.extent.rows; ++row)
      run_tile(tile.part(row, 0, tile.extent.columns));
  });
  return true;
}

void Requantizer::run_on_any(Workspace& workspace, std::span<const View> operands,
                             const View& result, std::span<const int64_t> part_weights) const {
  Tiling tiling(result);
  tiling.include(channel_strides_);
  std::vector<View> aligned;
  aligned.reserve(operands.size());
  for (const View& operand : operands) {
    tiling.include(aligned.emplace_back(workspace.align_with(result, operand)).strides);
  }
  const bool fits_int32 =
      !part_weights.empty() || std::ranges::all_of(exact_.magnitudes(), [](int64_t magnitude) {
        return magnitude <= INT32_MAX;
      });
  tiling.for_each(0.2 * static_cast<double>(operands.size()), [&](const Tile& tile) {
    std::vector<kernels::Operand> terms(aligned.size());
    std::ranges::transform(aligned, terms.begin(),
                           [&](const View& view) { return tile.operand(view); });
    std::vector<int64_t> scratch(terms.size());
    const kernels::Requantization task{tile.extent,
                                       terms.data(),
                                       std::ssize(exact_.magnitudes()),
                                       fits_int32,
                                       tile.offset(channel_strides_),
                                       tile.row_stride(channel_strides_),
                                       tile.column_stride(channel_strides_),
                                       scratch.data(),
                                       tile.result(result),
                                       std::max<int64_t>(std::ssize(part_weights), 1),
                                       part_weights.data()};
    if (const auto* table = std::get_if<RoundingTable<float>>(&table_)) {
      workspace.kernels().requantize_float(task, table->rounding(settler()));
    } else {
      workspace.kernels().requantize_double(
          task, std::get<RoundingTable<double>>(table_).rounding(settler()));
    }
  });
}

}  // namespace exactq::engine
