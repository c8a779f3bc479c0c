#include "engine/contraction.hpp"

#include "engine/sliding.hpp"

namespace exactq::engine {
namespace {

constexpr int64_t kNoWeight = -1;

// Neighbouring codes share a quad, even across taps. That keeps a first layer's three channels
// from wasting a quarter of each dot product.
void add_term(Pass& pass, int64_t code_offset, int64_t weight) {
  if (pass.taps.empty() || code_offset < pass.taps.back() ||
      code_offset >= pass.taps.back() + kernels::kQuad) {
    pass.taps.push_back(code_offset);
    pass.depth.insert(pass.depth.end(), kernels::kQuad, kNoWeight);
  }
  pass.depth.end()[code_offset - pass.taps.back() - kernels::kQuad] = weight;
}

void end_quad(Pass& pass) {
  pass.depth.resize(round_up(std::ssize(pass.depth), kernels::kQuad), kNoWeight);
}

// Sums over a pool's window are a depthwise convolution with weights of 1.
class Convolution : public Contraction {
 public:
  Convolution(const op::Conv& conv, const Dims& input, const Dims& output, WindowWalk walk)
      : walk_(std::move(walk)) {
    const int64_t inputs = input[1] / conv.groups;
    const int64_t outputs = output[1] / conv.groups;
    const auto window_size = static_cast<int64_t>(tap_count(conv.window));
    depthwise = inputs == 1 && outputs == 1;
    columns = depthwise ? conv.groups : outputs;
    batches = {{depthwise ? 1 : conv.groups}, {inputs}, {outputs}, {1}, {outputs}};
    result_order = channels_last(output.rank());
    column_step_ = window_size * (conv.transposed ? 1 : inputs);
    group_step_ = window_size * inputs * outputs;
    // No quad may run on from one tap into the next.
    can_skip_padding_ = walk_.has_padding() && inputs % kernels::kQuad == 0;
    const int64_t input_step = window_size * (conv.transposed ? outputs : 1);
    if (depthwise) band = band_of(conv, input, output);

    for (Sweep& sweep : walk_.sweeps()) {
      Pass& pass = passes.emplace_back(Pass{std::move(sweep)});
      for (const Sweep::Tap& tap : pass.sweep.taps) {
        if (depthwise) {
          pass.taps.push_back(tap.offset);
          pass.depth.push_back(tap.index);
          if (band && (tap.index + 1) % band->size == 0) end_quad(pass);
          continue;
        }
        for (int64_t i = 0; i < inputs; ++i) {
          add_term(pass, tap.offset + i, tap.index + i * input_step);
        }
      }
      end_quad(pass);
    }
  }

  View source(Workspace& workspace, const View& bytes) override {
    if (band) return workspace.pixels_of(bytes);
    const auto padding = static_cast<uint8_t>(unsigned_encoding(bytes).zero_point);
    for (Pass& pass : passes) {
      if (padding != 0) {
        pass.borders.reset();
      } else if (!pass.borders && can_skip_padding_ && BorderRows::suits(pass.sweep)) {
        pass.borders.emplace(walk_, pass.sweep, workspace.kernels().tile_rows);
      }
    }
    return walk_.source(workspace, bytes, padding);
  }

  View arrange(Workspace& workspace, const View& weights) const override {
    return workspace.reshape(weights, {weights.size()});
  }

  WeightLayout layout(const View& weights, const Pass& pass) const override {
    // A single weight stands for all of them.
    const int64_t stride = weights.size() == 1 ? 0 : weights.strides[0];
    return {
        batches.shape, {group_step_ * stride}, columns, column_step_ * stride, stride, pass.depth,
        depthwise};
  }

 private:
  WindowWalk walk_;
  int64_t column_step_;
  int64_t group_step_;
  bool can_skip_padding_;
};

class MatrixProduct : public Contraction {
 public:
  MatrixProduct(const Dims& left, const Dims& right, const Dims& output)
      : output_(output), matrices_(right.first(right.rank() - 2)) {
    columns = output.back();
    result_order = row_major(output.rank());
    const Dims leading = output.first(output.rank() - 2);
    const Dims result_strides = dense_strides(output, result_order);
    batches = {.shape = leading,
               .result_strides = result_strides.first(leading.rank()),
               .matrix_strides = stretched_strides(
                   matrices_, dense_strides(matrices_, row_major(matrices_.rank())), leading),
               .channel_strides = Dims::filled(leading.rank(), 0)};
    Pass& pass = passes.emplace_back();
    pass.sweep.shape = output.first(output.rank() - 1);
    pass.sweep.result_strides = result_strides.first(output.rank() - 1);
    // An axis along which the right operand stays the same only adds rows.
    for (int axis = 0; axis < leading.rank(); ++axis) {
      (batches.matrix_strides[axis] == 0 ? batches.shape : pass.sweep.shape)[axis] = 1;
    }
    for (int64_t k = 0; k < left.back(); ++k) add_term(pass, k, k);
  }

  View source(Workspace& workspace, const View& bytes) override {
    const int64_t depth = bytes.shape.back();
    const View rows =
        depth != 1 && bytes.strides.back() != 1
            ? workspace.copy_of(bytes, unsigned_encoding(bytes), row_major(bytes.rank()))
        : depth % kernels::kQuad == 0 ? workspace.as_unsigned(bytes)
                                      : workspace.as_bytes(bytes, {});
    const Dims strides = stretched_strides(rows.shape, rows.strides, output_);
    passes.front().sweep.source_strides = strides.first(output_.rank() - 1);
    batches.source_strides = strides.first(output_.rank() - 2);
    return rows;
  }

  View arrange(Workspace& /*workspace*/, const View& weights) const override { return weights; }

  WeightLayout layout(const View& weights, const Pass& pass) const override {
    return {matrices_,
            weights.strides.first(matrices_.rank()),
            columns,
            weights.strides.back(),
            weights.strides[matrices_.rank()],
            pass.depth,
            false};
  }

 private:
  Dims output_;
  Dims matrices_;
};

std::optional<op::Conv> as_convolution(const Operator& op, const Shape& input) {
  if (const auto* conv = std::get_if<op::Conv>(&op)) return *conv;
  if (const auto* pool = std::get_if<op::Pool>(&op); pool && pool->kind == op::Pool::Sum) {
    return op::Conv{pool->window, input[1]};
  }
  if (const auto* sum = std::get_if<op::Reduce>(&op); sum && sum->kind == op::Reduce::Sum) {
    if (auto window = window_of(*sum, input)) return op::Conv{*std::move(window), input[1]};
  }
  return std::nullopt;
}

bool has_byte_planes(const plan::Step& operand) {
  const Range range = with_zero(operand.range);
  return operand.domain == plan::Domain::Integer && element_count(operand.shape) != 0 &&
         range.high <= range.low + UINT32_MAX;
}

}  // namespace

int64_t Contraction::depth() const {
  int64_t longest = 0;
  for (const Pass& pass : passes) longest = std::max(longest, std::ssize(pass.depth));
  return longest;
}

std::unique_ptr<Contraction> Contraction::of(const plan::Plan& plan, const plan::Step& step) {
  const auto* apply = std::get_if<plan::Apply>(&step.action);
  if (apply == nullptr || step.domain != plan::Domain::Integer || step.operands.empty() ||
      element_count(step.shape) == 0 || !std::ranges::all_of(step.operands, [&](plan::Slot slot) {
        return has_byte_planes(plan.steps[slot]);
      })) {
    return nullptr;
  }
  const Shape& input = plan.steps[step.operands.front()].shape;
  if (std::holds_alternative<op::MatMul>(apply->op)) {
    if (input.back() > kMaxDepth) return nullptr;
    return std::make_unique<MatrixProduct>(input, plan.steps[step.operands[1]].shape, step.shape);
  }
  const std::optional<op::Conv> conv = as_convolution(apply->op, input);
  if (!conv) return nullptr;
  const int64_t inputs = input[1] / conv->groups;
  if (static_cast<double>(inputs) * tap_count(conv->window) > kMaxDepth) return nullptr;
  WindowWalk walk(conv->window, conv->transposed, input, step.shape);
  if (!walk.is_compact()) return nullptr;
  return std::make_unique<Convolution>(*conv, input, step.shape, std::move(walk));
}

}  // namespace exactq::engine
