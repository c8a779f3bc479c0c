#include "engine/general/weight_product.hpp"

#include <cmath>

#include "engine/general/movement.hpp"
#include "engine/general/steps.hpp"
#include "engine/parallel.hpp"

namespace exactq::engine::general {
namespace {

using plan::Slot;
using real::BlockedWeights;
using real::SlicedRow;

// Where each element of a [depth, columns] matrix finds its scale and zero point.
struct Spread {
  int64_t depth_block = 1;
  int64_t depth_stride = 0;
  int64_t column_block = 1;
  int64_t column_stride = 0;

  int64_t at(int64_t k, int64_t column) const {
    return k / depth_block * depth_stride + column / column_block * column_stride;
  }
};

Spread spread_of(op::Granularity granularity, const Shape& parameters, bool transposed) {
  int64_t blocks[2]{1, 1};
  int64_t strides[2]{0, 0};
  if (element_count(parameters) > 1 && granularity.block_size > 0) {
    blocks[granularity.axis] = granularity.block_size;
    strides[0] = parameters[1];
    strides[1] = 1;
  } else if (element_count(parameters) > 1) {
    strides[granularity.axis] = 1;
  }
  const int depth_axis = transposed ? 1 : 0;
  return {blocks[depth_axis], strides[depth_axis], blocks[1 - depth_axis], strides[1 - depth_axis]};
}

// The kernels' block: the longest that lies within the scales' own.
int64_t block_for(const Spread& spread, int64_t depth) {
  // Short blocks have a unit close to their values, so little is left over.
  constexpr int64_t kUnderOneScale = 64;
  if (spread.depth_stride == 0 || spread.depth_block >= depth)
    return std::min(depth, kUnderOneScale);
  int64_t block = std::min(spread.depth_block, BlockedWeights::kMaxBlock);
  while (spread.depth_block % block != 0) --block;
  return block;
}

bool transposes(const plan::Plan& plan, const plan::Step& step) {
  const auto* move = applied<op::Move>(step);
  if (move == nullptr || step.shape.size() != 2) return false;
  const Shape& to = step.shape;
  return plan.steps[step.operands[0]].shape == Shape{to[1], to[0]} &&
         *move == op::Move{{strided(to[0], 1), strided(to[1], to[0])}};
}

bool is_finite(const Operand& x, const real::Kernels& kernels) {
  const auto [low, high] = extremes(x, kernels);
  return std::isfinite(low) && std::isfinite(high);
}

// Some rows of the left factor, as the kernels take them.
class Band {
 public:
  Band(int64_t capacity, const BlockedWeights& weights)
      : weights_(weights),
        bytes_per_row_(weights.blocks * SlicedRow::kSlices * SlicedRow::pitch_for(weights.block)),
        values_(weights.depth),
        slices_(capacity * bytes_per_row_),
        blocks_(capacity * weights.blocks),
        leftovers_(capacity * (weights.depth + 1)) {}

  bool slice(const Reader<float>& left, int64_t first_row, int64_t count,
             const real::Kernels& kernels) {
    const int64_t depth = weights_.depth;
    rows.resize(count);
    for (int64_t i = 0; i < count; ++i) {
      rows[i] = {&slices_[i * bytes_per_row_], &blocks_[i * weights_.blocks],
                 &leftovers_[i * (depth + 1)]};
      const float* values = left.read_dense((first_row + i) * depth, depth, values_.get());
      if (!kernels.sliced.slice(values, weights_, rows[i])) return false;
    }
    return true;
  }

  std::vector<SlicedRow> rows;

 private:
  const BlockedWeights& weights_;
  int64_t bytes_per_row_;
  Scratch<float> values_;
  std::vector<uint8_t> slices_;
  std::vector<SlicedRow::Block> blocks_;
  Scratch<SlicedRow::Leftover> leftovers_;
};

}  // namespace

struct WeightProduct::Source {
  const Operand& codes;
  const Operand& scales;
  const Operand& zero_points;
  op::Granularity granularity;
  bool transposed;
  const Operand* bias;
};

WeightProduct::WeightProduct(const Resources& resources, Shape shape)
    : resources_(resources), shape_(std::move(shape)) {}

std::unique_ptr<WeightProduct> WeightProduct::match(const plan::Plan& plan, Slot slot,
                                                    const std::vector<Operand>& constants,
                                                    const Resources& resources) {
  const Shape& shape = plan.steps[slot].shape;
  const plan::Step* step = &plan.steps[slot];
  if (step->domain != plan::Domain::Enclosure) return nullptr;
  std::optional<Slot> bias;
  if (applies<op::Binary>(*step, op::Binary::Add)) {
    const bool bias_is_first = applied<op::MatMul>(plan.steps[step->operands[1]]) != nullptr;
    bias = step->operands[bias_is_first ? 0 : 1];
    step = &plan.steps[step->operands[bias_is_first ? 1 : 0]];
  }
  const auto* gemm = bias ? nullptr : applied<op::Gemm>(*step);
  if (gemm != nullptr && step->operands.size() > 2) bias = step->operands[2];
  const bool is_product = gemm != nullptr
                              ? gemm->alpha == 1 && gemm->beta == 1 && !gemm->transpose_a
                              : applied<op::MatMul>(*step) != nullptr;
  if (!is_product || step->domain != plan::Domain::Enclosure || step->shape != shape ||
      element_count(shape) == 0) {
    return nullptr;
  }

  const auto is_finite_constant = [&](Slot each) {
    return holds_float32_values(plan.steps[each]) && constants[each].codes &&
           is_finite(constants[each], resources.kernels);
  };
  const plan::Step& left = plan.steps[step->operands[0]];
  const plan::Step& factor = plan.steps[step->operands[1]];
  const bool is_moved = transposes(plan, factor);
  const plan::Step& right = is_moved ? plan.steps[factor.operands[0]] : factor;
  const auto* dequantize = applied<op::Dequantize>(right);
  const int64_t depth = left.shape.back();
  if (dequantize == nullptr || right.shape.size() != 2 || depth == 0 ||
      depth > BlockedWeights::kMaxDepth || !constants[right.operands[0]].codes ||
      element_size(constants[right.operands[0]].codes.type()) != 1 ||
      !is_finite_constant(right.operands[1]) || !constants[right.operands[2]].codes) {
    return nullptr;
  }
  const auto is_one_row = [&](const Shape& sizes) {
    return !sizes.empty() && sizes.back() == shape.back() && element_count(sizes) == shape.back();
  };
  if (bias && !(is_one_row(plan.steps[*bias].shape) && is_finite_constant(*bias))) return nullptr;

  std::unique_ptr<WeightProduct> product(new WeightProduct(resources, shape));
  product->left_ = step->operands[0];
  if (const std::optional<double> scale = only_scale_of(left); scale && !bias) {
    const plan::Step& integers = plan.steps[left.operands[0]];
    if (applied<op::Affine>(left)->offset.values[0] != 0 || integers.shape != left.shape ||
        integers.range.magnitude() > 1 << 20) {
      return nullptr;
    }
    product->left_ = left.operands[0];
    product->left_scale_ = *scale;
  } else if (!holds_float32_values(left)) {
    return nullptr;
  }
  product->pack({constants[right.operands[0]], constants[right.operands[1]],
                 constants[right.operands[2]], dequantize->granularity,
                 is_moved != (gemm != nullptr && gemm->transpose_b),
                 bias ? &constants[*bias] : nullptr});
  return product;
}

// The packed codes are centered if they then fit int8. Else they are the type's own, as int8.
void WeightProduct::pack(const Source& source) {
  const int64_t columns = shape_.back();
  const int64_t depth = source.codes.codes.size() / columns;
  const Spread spread =
      spread_of(source.granularity, source.scales.codes.shape(), source.transposed);
  const int64_t block = block_for(spread, depth);
  const int64_t blocks = ceil_divide(depth, block);
  const int64_t width = resources_.kernels.sliced.panel_columns;
  const int64_t panels = ceil_divide(columns, width);

  const Tensor codes = recode(source.codes, DataType::Int16, 0, resources_.kernels);
  const Tensor matrix =
      source.transposed ? transpose(codes, columns, depth, {depth, columns}) : codes;
  const Tensor scales = as_doubles(source.scales, resources_.kernels);
  const Tensor zero_points = recode(source.zero_points, DataType::Int16, 0, resources_.kernels);
  const real::Bounds<double> code_range = extremes({codes}, resources_.kernels);
  const real::Bounds<double> zero_range = extremes({zero_points}, resources_.kernels);
  const bool centers =
      code_range.low - zero_range.high >= INT8_MIN && code_range.high - zero_range.low <= INT8_MAX;
  const int middle = static_cast<int>(code_range.low) - INT8_MIN;

  const Shape per_block{panels, blocks, width};
  codes_ = Tensor::zeros(DataType::Int8, {panels, blocks, ceil_divide(block, 4), width, 4});
  starts_ = Tensor::zeros(DataType::Int32, per_block);
  scales_ = Tensor::zeros(DataType::Float64, per_block);
  if (!centers) offsets_ = Tensor::zeros(DataType::Float64, per_block);
  largest_ = Tensor::zeros(DataType::Float64, {panels * width});
  biases_ = Tensor::zeros(DataType::Float64, {panels * width});
  for (int64_t column = 0; column < columns && source.bias != nullptr; ++column) {
    biases_.elements<double>()[column] = source.bias->codes.real_at(column);
  }

  const auto pack_block = [&](int64_t column, int64_t index) {
    const int64_t first = index * block;
    const int64_t place = column / width * blocks + index;
    const int64_t at = place * width + column % width;
    const int64_t parameter = spread.at(first, column);
    const int zero_point = zero_points.elements<int16_t>()[parameter];
    const int taken = centers ? zero_point : middle;
    const int16_t* from = &matrix.elements<int16_t>()[first * columns + column];
    int8_t* const to =
        &codes_.elements<int8_t>()[place * round_up(block, 4) * width + column % width * 4];
    int sum = 0;
    int reach = 0;
    for (int64_t k = 0; k < std::min(block, depth - first); ++k, from += columns) {
      to[(k & ~3) * width + (k & 3)] = static_cast<int8_t>(*from - taken);
      sum += *from - taken;
      reach = std::max(reach, std::abs(*from - zero_point));
    }
    const double scale = scales.elements<double>()[parameter];
    starts_.elements<int32_t>()[at] = -128 * sum;
    scales_.elements<double>()[at] = scale;
    if (!centers) offsets_.elements<double>()[at] = middle - zero_point;
    double& largest = largest_.elements<double>()[column];
    largest = std::max(largest, reach * std::fabs(scale));
  };
  for_ranges(panels, 8 * depth * width, [&](int64_t panel, int64_t end) {
    for (int64_t index = 0; index < blocks; ++index) {
      for (int64_t column = panel * width; column < std::min(end * width, columns); ++column) {
        pack_block(column, index);
      }
    }
    return true;
  });
  weights_ = {depth,
              block,
              blocks,
              codes_.elements<int8_t>().data(),
              starts_.elements<int32_t>().data(),
              scales_.elements<double>().data(),
              offsets_.elements<double>().data(),
              largest_.elements<double>().data(),
              biases_.elements<double>().data()};
}

// A task is a band of rows by a panel of columns.
bool WeightProduct::stream(const Operand& left, const Sink& sink) const {
  constexpr int64_t kBandRows = 32;
  const int64_t columns = shape_.back();
  const int64_t rows = element_count(shape_) / columns;
  const int64_t height = std::min(rows, kBandRows);
  const int64_t width = resources_.kernels.sliced.panel_columns;
  const int64_t panels = ceil_divide(columns, width);
  const Reader<float> reader(left, left.codes.shape(), resources_.kernels);
  const double zero = 0;
  const real::WideValues scale{{&left_scale_, true}, {&zero, true}, {&zero, true}};
  const int64_t cost = height * weights_.depth * width / 16;
  return for_ranges(ceil_divide(rows, height) * panels, cost, [&](int64_t first, int64_t end) {
    Band band(height, weights_);
    const Scratch<double> scratch(3 * width);
    const real::WideBuffer out{&scratch[0], &scratch[width], &scratch[2 * width]};
    const real::WideValues sums{{out.head}, {out.tail}, {out.radius}};
    for (int64_t task = first; task < end; ++task) {
      const int64_t panel = task % panels;
      int64_t row = task / panels * height;
      if ((task == first || panel == 0) &&
          !band.slice(reader, row, std::min(height, rows - row), resources_.kernels)) {
        return false;
      }
      const int64_t count = std::min(width, columns - panel * width);
      for (const SlicedRow& sliced : band.rows) {
        resources_.kernels.sliced.multiply(sliced, weights_, panel, count, out);
        if (left_scale_ != 1)
          resources_.kernels.wide.compute(real::WideOperation::Mul, sums, scale, out, count);
        if (!sink(row++ * columns + panel * width, count, sums)) return false;
      }
    }
    return true;
  });
}

std::optional<WideTensor> WeightProduct::multiply(const Operand& left) const {
  WideTensor result = allocate_wide(shape_, resources_);
  const auto keep = [&](int64_t first, int64_t count, const real::WideValues& sums) {
    copy_wide(sums, wide_buffer(result, first), count);
    return true;
  };
  return stream(left, keep) ? std::optional(result) : std::nullopt;
}

std::optional<Enclosure> WeightProduct::enclose(const Operand& left) const {
  Enclosure result = allocate_enclosure(shape_, resources_);
  const auto narrow = [&](int64_t first, int64_t count, const real::WideValues& sums) {
    return resources_.kernels.wide.narrow(
        sums, {doubles_of(result.low) + first, doubles_of(result.high) + first}, count);
  };
  return stream(left, narrow) ? std::optional(result) : std::nullopt;
}

bool WeightProduct::fill(const std::vector<Operand>& slots, Tensor& output,
                         CloseCalls& close_calls) const {
  const auto round = [&](int64_t first, int64_t count, const real::WideValues& sums) {
    return resources_.kernels.rounded.wide(sums, &output.elements<float>()[first], count,
                                           close_calls.from(first));
  };
  return stream(slots[left_], round);
}

const WeightProduct* WeightProducts::at(Slot slot) {
  const auto is_dequantize = [](const plan::Step& step) {
    return applied<op::Dequantize>(step) != nullptr;
  };
  if (!has_weights_) has_weights_ = std::ranges::any_of(plan_.steps, is_dequantize);
  if (!*has_weights_) return nullptr;
  const auto [place, is_new] = products_.try_emplace(slot);
  if (is_new) place->second = WeightProduct::match(plan_, slot, constants_, resources_);
  return place->second.get();
}

}  // namespace exactq::engine::general
