#include "engine/product.hpp"

#include <numeric>
#include <utility>

#include "engine/parallel.hpp"
#include "engine/sliding.hpp"

namespace exactq::engine {
namespace {

// Blocks of rows, in a number that `shares` divides if it can.
Blocks row_blocks(const Pass& pass, int64_t shares) {
  // Every panel reads the whole block, so one of long rows must be shorter to stay cached.
  const int64_t most = pass.depth.size() <= 256 ? kernels::kMaxRows : kernels::kMaxRows / 2;
  // In a large image, blocks of whole lines can share their lists of offsets.
  const int64_t rows = pass.sweep.shape.product();
  const int64_t whole_lines = std::lcm(pass.sweep.shape.back(), kernels::kRowUnit);
  const int64_t unit = rows >= 8 * most && whole_lines <= most ? whole_lines : kernels::kRowUnit;
  return {rows, round_up(ceil_divide(rows, most / unit * unit), shares), unit};
}

}  // namespace

Product::Product(std::unique_ptr<Contraction> contraction, const plan::Plan& plan,
                 const plan::Step& step)
    : contraction_(std::move(contraction)),
      shape_(step.shape),
      range_(step.range),
      input_range_(plan.steps[step.operands[0]].range),
      may_run_once_(!plan.parameters.empty()) {
  if (step.operands.size() > 1) weight_range_ = plan.steps[step.operands[1]].range;
}

void Product::set_weights(Workspace& workspace, const View& weights, bool is_constant) {
  weights_are_constant_ = is_constant;
  const View arranged = contraction_->arrange(workspace, weights);
  std::vector<Plane> planes;
  if (std::optional<Plane> whole = pack(workspace, arranged, weight_range_)) {
    planes.push_back(*std::move(whole));
  } else {
    for (const View& bytes : byte_planes(workspace, arranged, weight_range_)) {
      const int64_t zero_point = unsigned_encoding(bytes).zero_point;
      planes.push_back(pack(workspace, bytes, {-zero_point, 255 - zero_point}).value());
    }
  }
  planes_ = std::move(planes);
}

void Product::adopt_weights(Product& same) {
  weights_are_constant_ = same.weights_are_constant_;
  planes_.swap(same.planes_);
}

std::optional<Product::Plane> Product::pack(Workspace& workspace, const View& weights,
                                            Range range) const {
  Plane plane;
  for (const Pass& pass : contraction_->passes) {
    std::optional<PackedWeights> packed = PackedWeights::of(
        workspace, weights, range, weights_are_constant_, contraction_->layout(weights, pass));
    if (!packed) return std::nullopt;
    plane.push_back(*std::move(packed));
  }
  return plane;
}

View Product::run(Workspace& workspace, const View& input, const Requantizer* requantizer) {
  const std::vector<View> inputs = byte_planes(workspace, input, input_range_);
  const auto column_axis = static_cast<int>(contraction_->result_order.back());
  const kernels::ByteRounding* rounding =
      requantizer != nullptr && inputs.size() * planes_.size() == 1
          ? requantizer->byte_rounding(column_axis)
          : nullptr;
  if (!std::exchange(may_run_once_, false) && rounding != nullptr && !fit_ &&
      is_worth_fitting(*requantizer))
    fit_ = requantizer->fit(workspace.kernels());
  const kernels::Fit fit = fit_ ? fit_->fit() : kernels::Fit{};
  View result =
      rounding != nullptr
          ? multiply(workspace, contraction_->source(workspace, inputs.front()), planes_.front(),
                     requantizer->encoding(), {.rounding = rounding, .fit = fit_ ? &fit : nullptr})
          : sum_planes(workspace, inputs, requantizer);
  if (!weights_are_constant_) planes_.clear();
  return result;
}

// A fit takes some hundred nanoseconds a channel to find, and saves a little on each sum. Long sums
// gain nothing that shows, and seldom have one.
bool Product::is_worth_fitting(const Requantizer& requantizer) const {
  constexpr int64_t kDeepest = 192;
  constexpr int64_t kFewChannels = 64;
  constexpr int64_t kManySums = 40;
  const int64_t channels = requantizer.channel_count();
  return contraction_->depth() <= kDeepest &&
         (channels <= kFewChannels || shape_.product() >= kManySums * channels);
}

View Product::sum_planes(Workspace& workspace, const std::vector<View>& inputs,
                         const Requantizer* requantizer) {
  const auto requantized = [&](const View& sums) {
    return requantizer == nullptr ? sums : requantizer->run(workspace, {&sums, 1});
  };
  std::vector<View> parts;
  std::vector<int64_t> weights;
  for (size_t i = 0; i < inputs.size(); ++i) {
    const View source = contraction_->source(workspace, inputs[i]);
    for (size_t k = 0; k < planes_.size(); ++k) {
      parts.push_back(multiply(workspace, source, planes_[k], {DataType::Int32, 0}, {}));
      weights.push_back(int64_t{1} << 8 * (i + k));
    }
  }
  if (parts.size() == 1) return requantized(parts.front());

  // With more, the parts could outgrow a float64 before they cancel.
  constexpr int64_t kHeaviestPart = 1 << 16;
  if (requantizer != nullptr && weights.back() <= kHeaviestPart) {
    if (auto codes = requantizer->run_on_parts(workspace, parts, weights)) return *std::move(codes);
  }
  op::Affine sum;
  for (const int64_t weight : weights) sum.scales.emplace_back(Rational(weight));
  const int64_t bound = std::min(contraction_->depth(), kMaxDepth) * 255 * 255;
  return requantized(
      Requantizer::of_affine(sum, std::vector<Range>(parts.size(), {-bound, bound}), shape_, range_)
          ->run(workspace, parts));
}

View Product::multiply(Workspace& workspace, const View& source, Plane& plane, Encoding encoding,
                       kernels::Sink sink) const {
  View result = workspace.allocate(encoding, shape_, contraction_->result_order);
  for (size_t pass = 0; pass < plane.size(); ++pass) {
    plane[pass].set_code_zero_point(source.encoding.zero_point);
    if (contraction_->band) {
      slide(workspace.kernels(), *contraction_->band, plane[pass], source, result, sink);
    } else {
      run_pass(workspace.kernels(), contraction_->passes[pass], plane[pass], source, result, sink);
    }
  }
  return result;
}

void Product::run_pass(const kernels::Kernels& kernels, const Pass& pass,
                       const PackedWeights& weights, const View& source, const View& result,
                       kernels::Sink sink) const {
  const Batches& batches = contraction_->batches;
  const bool depthwise = contraction_->depthwise;
  const int64_t batch_count = batches.shape.product();
  const int64_t row_count = pass.sweep.shape.product();
  const int64_t column_count = contraction_->columns;
  // Fetching the weights takes as long as multiplying some rows by them.
  const int64_t rows_worth = std::max<int64_t>(row_count, 6);
  const int threads = threads_for(static_cast<double>(batch_count * rows_worth * column_count) *
                                  (0.04 + 0.002 * static_cast<double>(pass.depth.size())));

  // Threads share out the larger operand, so that each reads the other only once.
  const int64_t shares = ceil_divide(threads, batch_count);
  const int64_t column_shares = column_count > row_count ? shares : 1;
  const int64_t row_shares = shares / column_shares;
  const Blocks columns(column_count, column_shares, weights.panel_columns());
  const Blocks rows = row_blocks(pass, row_shares);

  const auto run_block = [&](int64_t batch_index, int64_t column_block, int64_t row_block,
                             SweepRows& offsets) {
    const Dims batch = coordinates_at(batch_index, batches.shape);
    const int64_t column = columns.first(column_block);
    if (!pass.borders) offsets.move_to(rows.first(row_block), rows.length(row_block));
    kernels::Product task =
        weights.product(dot(batch, batches.matrix_strides), column, columns.length(column_block));
    task.windows = offsets.windows(
        source.bytes() + dot(batch, batches.source_strides) + (depthwise ? column : 0), pass.taps);
    task.sink = {result.at(offsets.result_origin() + dot(batch, batches.result_strides) + column),
                 offsets.result(), sink.rounding, dot(batch, batches.channel_strides) + column,
                 sink.fit};
    if (pass.borders) pass.borders->redirect(task, rows.first(row_block), rows.length(row_block));
    (depthwise ? kernels.multiply_depthwise : kernels.multiply)(task);
  };
  parallel_for(batch_count * columns.count * rows.count, threads, [&](int64_t begin, int64_t end) {
    SweepRows offsets(pass.sweep);
    for (int64_t i = begin; i < end; ++i) {
      run_block(i / rows.count / columns.count, i / rows.count % columns.count, i % rows.count,
                offsets);
    }
  });
}

}  // namespace exactq::engine
