#include "engine/general/rounded.hpp"

#include <cmath>

#include "engine/general/enclosure.hpp"
#include "engine/general/steps.hpp"
#include "engine/parallel.hpp"

namespace exactq::engine::general {
namespace {

const float* floats_of(const Operand& x) { return x.codes.elements<float>().data(); }

// One step, whose operands are leaves.
class RoundedStep : public Shortcut {
 public:
  RoundedStep(const plan::Step& step, const real::Kernels& kernels)
      : step_(step), kernels_(kernels) {}

  bool fill(const std::vector<Operand>& slots, Tensor& output,
            CloseCalls& close_calls) const final {
    return round(slots[step_.operands.front()], slots[step_.operands.back()],
                 output.elements<float>(), close_calls);
  }

 protected:
  const plan::Step& step() const { return step_; }
  const real::Kernels& kernels() const { return kernels_; }

 private:
  virtual bool round(const Operand& first, const Operand& last, std::span<float> out,
                     CloseCalls& close_calls) const = 0;

  const plan::Step& step_;
  const real::Kernels& kernels_;
};

class RoundedFunction : public RoundedStep {
  using RoundedStep::RoundedStep;

  bool signs_zeros() const override { return true; }

  bool round(const Operand& x, const Operand& /*last*/, std::span<float> out,
             CloseCalls& close_calls) const override {
    const real::FloatFunction kind = float_function_of(step()).value();
    return for_ranges(std::ssize(out), 3, [&](int64_t begin, int64_t end) {
      return kernels().rounded.function(kind, floats_of(x) + begin, &out[begin], end - begin,
                                        close_calls.from(begin));
    });
  }
};

class RoundedSoftmax : public RoundedStep {
 public:
  RoundedSoftmax(const plan::Step& step, int64_t length, const real::Kernels& kernels)
      : RoundedStep(step, kernels), length_(length) {}

 private:
  bool round(const Operand& x, const Operand& /*last*/, std::span<float> out,
             CloseCalls& close_calls) const override {
    const int64_t at_once = rows_at_once(length_, sizeof(double));
    return for_ranges(std::ssize(out) / length_, 2 * length_, [&](int64_t row, int64_t end) {
      const Scratch<double> scratch(at_once * (length_ + real::kMaxLanes));
      for (; row < end; row += at_once) {
        const int64_t first = row * length_;
        if (!kernels().rounded.softmax(floats_of(x) + first, std::min(at_once, end - row), length_,
                                       scratch.get(), &out[first], close_calls.from(first))) {
          return false;
        }
      }
      return true;
    });
  }

  int64_t length_;
};

class RoundedNormalize : public Shortcut {
 public:
  RoundedNormalize(const plan::Step& step, int64_t length, const real::Kernels& kernels)
      : step_(step), length_(length), kernels_(kernels) {}

  bool fill(const std::vector<Operand>& slots, Tensor& output,
            CloseCalls& close_calls) const override {
    const float* const x = floats_of(slots[step_.operands[0]]);
    const Reader<double> gains(slots[step_.operands[1]], step_.shape, kernels_);
    const Reader<double> biases(slots[step_.operands[2]], step_.shape, kernels_);
    const double epsilon = applied<op::Normalize>(step_)->epsilon;
    const int64_t room = round_up(length_ + real::kMaxLanes, real::kMaxLanes);
    return for_ranges(output.size() / length_, 2 * length_, [&](int64_t row, int64_t end) {
      const Scratch<double> scratch(3 * room);
      for (; row < end; ++row) {
        const int64_t first = row * length_;
        const real::FloatRow task{x + first,
                                  length_,
                                  epsilon,
                                  gains.read(first, length_, &scratch[0]),
                                  biases.read(first, length_, &scratch[room]),
                                  &scratch[2 * room]};
        float* const out = &output.elements<float>()[first];
        bool is_open = false;
        if (!kernels_.rounded.normalize(task, out, noting_in(is_open))) return false;
        if (is_open && !round_closely(task, out, close_calls.from(first))) return false;
      }
      return true;
    });
  }

 private:
  // The row again, in Wide numbers. The residual of 1 / n is exact.
  bool round_closely(const real::FloatRow& row, float* out, real::OpenSink open) const {
    const auto n = static_cast<double>(length_);
    const real::Wide<double> inverse{1 / n, std::fma(-1 / n, n, 1) / n, 0x1p-104 / n};
    const Scratch<double> scratch(6 * (length_ + real::kMaxLanes));
    const real::WideBuffer y{&scratch[0], &scratch[length_], &scratch[2 * length_]};
    std::copy_n(row.x, length_, y.head);
    const double zero = 0;
    const real::Values<double> zeros{&zero, true};
    kernels_.wide.normalize({{{y.head}, zeros, zeros},
                             {zeros, zeros, zeros},
                             inverse,
                             inverse,
                             {row.epsilon},
                             row.gain,
                             row.bias,
                             length_,
                             &scratch[3 * length_],
                             y});
    return kernels_.rounded.wide({{y.head}, {y.tail}, {y.radius}}, out, length_, open);
  }

  const plan::Step& step_;
  int64_t length_;
  const real::Kernels& kernels_;
};

class RoundedProduct : public RoundedStep {
  using RoundedStep::RoundedStep;

  bool is_final() const override { return true; }

  // A task is a band of rows by as many columns as stay in the second cache.
  bool round(const Operand& a, const Operand& b, std::span<float> out,
             CloseCalls& close_calls) const override {
    constexpr int64_t kUnit = real::FloatProduct::kColumnUnit;
    constexpr int64_t kCachedValues = 1 << 15;
    constexpr int64_t kBandRows = 256;
    const auto leading = [](const Shape& shape) { return Shape(shape.begin(), shape.end() - 2); };
    const Shape from_a = leading(a.codes.shape());
    const Shape from_b = leading(b.codes.shape());
    const Shape products = leading(step().shape);
    const int64_t rows = step().shape.end()[-2];
    const int64_t columns = step().shape.back();
    const int64_t depth = a.codes.shape().back();
    const int64_t width =
        kUnit * std::clamp<int64_t>(kCachedValues / depth / kUnit, 1, ceil_divide(columns, kUnit));
    const int64_t strips = ceil_divide(columns, width);
    const int64_t bands = ceil_divide(rows, kBandRows);
    const int64_t cost = std::min(rows, kBandRows) * depth * width / 8;
    return for_ranges(
        element_count(products) * strips * bands, cost, [&](int64_t task, int64_t end) {
          const Scratch<double> scratch((width + 4) * (depth + 1) + real::kMaxLanes);
          for (; task < end; ++task) {
            const int64_t product = task / strips / bands;
            const int64_t row = task / strips % bands * kBandRows;
            const int64_t column = task % strips * width;
            const int64_t first = (product * rows + row) * columns + column;
            if (!kernels().rounded.multiply(
                    {.rows = std::min(kBandRows, rows - row),
                     .depth = depth,
                     .columns = std::min(width, columns - column),
                     .stride = columns,
                     .left = floats_of(a) +
                             (broadcast_index(product, from_a, products) * rows + row) * depth,
                     .right = floats_of(b) +
                              broadcast_index(product, from_b, products) * depth * columns + column,
                     .out = &out[first],
                     .scratch = scratch.get(),
                     .open = close_calls.from(first)})) {
              return false;
            }
          }
          return true;
        });
  }
};

class RoundedScaling : public RoundedStep {
 public:
  RoundedScaling(const plan::Step& step, const op::Affine& affine, const real::Kernels& kernels)
      : RoundedStep(step, kernels),
        scales_(enclose(affine.scales[0]).low),
        offsets_(enclose(affine.offset).low) {}

  static bool takes(const op::Affine& affine) {
    const auto is_modest = [](const Rational& x) {
      const double size = std::fabs(x.get_d());
      return x == 0 || (size > 0x1p-240 && size < 0x1p240);
    };
    return affine.scales.size() == 1 && std::ranges::all_of(affine.scales[0].values, is_modest) &&
           std::ranges::all_of(affine.offset.values, is_modest);
  }

 private:
  bool round(const Operand& x, const Operand& /*last*/, std::span<float> out,
             CloseCalls& close_calls) const override {
    constexpr int64_t kChunk = 2048;
    const Tensor sums = recode(x, DataType::Int32, 0, kernels());
    std::vector<Reader<double>> readers;
    for (const Operand* each : {&scales_, &offsets_})
      readers.emplace_back(*each, step().shape, kernels());
    const Chunks chunks(std::ssize(out), kChunk, readers);
    return for_ranges(chunks.count(), chunks.capacity(), [&](int64_t index, int64_t end) {
      const Scratch<double> scratch(2 * chunks.capacity());
      for (; index < end; ++index) {
        const auto [begin, count] = chunks[index];
        kernels().rounded.scale(&sums.elements<int32_t>()[begin],
                                readers[0].read(begin, count, scratch.get()),
                                readers[1].read(begin, count, &scratch[chunks.capacity()]),
                                &out[begin], count, close_calls.from(begin));
      }
      return true;
    });
  }

  Operand scales_;
  Operand offsets_;
};

}  // namespace

std::optional<real::FloatFunction> float_function_of(const plan::Step& step) {
  using To = real::FloatFunction;
  constexpr std::pair<op::Unary::Kind, To> kKinds[]{
      {op::Unary::Exp, To::Exp},   {op::Unary::Log, To::Log}, {op::Unary::Sigmoid, To::Sigmoid},
      {op::Unary::Tanh, To::Tanh}, {op::Unary::Erf, To::Erf}, {op::Unary::Gelu, To::Gelu}};
  for (const auto& [kind, function] : kKinds) {
    if (applies<op::Unary>(step, kind)) return function;
  }
  return std::nullopt;
}

std::unique_ptr<Shortcut> match_rounded(const plan::Plan& plan, plan::Slot slot,
                                        const real::Kernels& kernels) {
  const plan::Step& step = plan.steps[slot];
  if (const auto* affine = applied<op::Affine>(step);
      affine != nullptr && RoundedScaling::takes(*affine)) {
    const plan::Step& sums = plan.steps[step.operands[0]];
    const bool fits = sums.shape == step.shape && range_of(DataType::Int32).contains(sums.range);
    return fits ? std::make_unique<RoundedScaling>(step, *affine, kernels) : nullptr;
  }
  const auto is_float32 = [&](plan::Slot operand) {
    const plan::Step& source = plan.steps[operand];
    return source.domain == plan::Domain::Stored && source.type == DataType::Float32 &&
           element_count(source.shape) > 0;
  };
  if (!std::ranges::all_of(step.operands, is_float32)) return nullptr;
  if (float_function_of(step)) return std::make_unique<RoundedFunction>(step, kernels);
  if (const auto* softmax = applied<op::Softmax>(step)) {
    const AxisSplit split = split_at(step.shape, softmax->first_axis, softmax->end_axis);
    if (softmax->logarithm || split.inner != 1) return nullptr;
    return std::make_unique<RoundedSoftmax>(step, split.length, kernels);
  }
  if (const auto* normalize = applied<op::Normalize>(step)) {
    const auto of_a_row = std::span(step.shape).last(normalize->axes.size());
    const bool takes =
        !of_a_row.empty() && normalize->axes.front() + of_a_row.size() == step.shape.size() &&
        element_count(of_a_row) <= real::FloatRow::kMaxLength && normalize->epsilon > 0 &&
        std::isfinite(normalize->epsilon) && plan.steps[step.operands[0]].shape == step.shape;
    return takes ? std::make_unique<RoundedNormalize>(step, element_count(of_a_row), kernels)
                 : nullptr;
  }
  if (applied<op::MatMul>(step) != nullptr &&
      plan.steps[step.operands[0]].shape.back() <= real::FloatProduct::kMaxDepth) {
    return std::make_unique<RoundedProduct>(step, kernels);
  }
  return nullptr;
}

}  // namespace exactq::engine::general
