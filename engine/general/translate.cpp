#include "engine/general/translate.hpp"

#include <cmath>
#include <numeric>

#include "engine/general/elementwise.hpp"
#include "engine/general/movement.hpp"
#include "engine/general/quantize.hpp"
#include "engine/general/ranking.hpp"
#include "engine/general/reduce.hpp"

namespace exactq::engine::general {
namespace {

using Id = Formula::Id;
using Enclosures = std::vector<Enclosure>;
using real::Fold;
using real::Function;

// Each operator's definition, in operations that round outward. So none needs a bound of its own.
class Translator {
 public:
  Translator(const std::vector<Id>& in, const Shape& shape, Formula& formula)
      : in_(in), shape_(shape), formula_(formula), kernels_(&formula.kernels()) {}

  Id operator()(const op::Affine& op) {
    std::optional<Id> total;
    const auto include = [&](Id term) { total = total ? add(*total, term) : term; };
    for (size_t i = 0; i < in_.size(); ++i) {
      const Array<Rational>& scale = op.scales[i];
      include(scale.is_scalar() && scale.values[0] == 1 ? in_[i]
                                                        : multiply(in_[i], numbers(scale)));
    }
    if (!total || !op.offset.is_scalar() || op.offset.values[0] != 0) include(numbers(op.offset));
    return *total;
  }

  Id operator()(const op::Dequantize& op) {
    const auto parameter = [&](Id id) {
      const Shape& sizes = formula_.shape_of(id);
      if (element_count(sizes) == 1) return reshape(id, {});
      if (op.granularity.block_size == 0) return reshape(id, along(op.granularity.axis));
      return whole({id}, shape_, [op](const Enclosures& in, const Shape& shape, auto&) {
        return on_both_ends(in[0],
                            [&](const Operand& end) { return spread(end, op.granularity, shape); });
      });
    };
    const Id centered = subtract(in_[0], parameter(in_[2]));
    return multiply(centered, parameter(in_[1]));
  }

  Id operator()(const op::Unary& op) {
    using enum op::Unary::Kind;
    const Id x = in_[0];
    switch (op.kind) {
      case Neg:
        return multiply(x, number(-1));
      case Abs:
        return map(real::Unary::Abs, x);
      case Relu:
        return map(real::Binary::Max, x, number(0));
      case LeakyRelu:
        return map(real::Binary::PRelu, x, number(op.alpha));
      case HardSigmoid:
        return clip(add(multiply(x, number(op.alpha)), number(op.beta)), number(0), number(1));
      case HardSwish:
        return divide(multiply(x, clip(add(x, number(3)), number(0), number(6))), number(6));
      case Reciprocal:
        return divide(number(1), x);
      case Floor:
        return map(real::Unary::Floor, x);
      case Ceil:
        return map(real::Unary::Ceil, x);
      case RoundEven:
        return map(real::Unary::RoundEven, x);
      case Not:
        return map(real::Binary::Equal, x, number(0));
      case Sqrt:
        return map(real::Unary::Sqrt, x);
      case Exp:
        return map(Function::Exp, x);
      case Log:
        return map(Function::Log, x);
      case Sigmoid:
        return map(Function::Sigmoid, x);
      case Tanh:
        return map(Function::Tanh, x);
      case Erf:
        return map(Function::Erf, x);
      case Gelu:
        return multiply(x, map(Function::NormalCdf, x));
      case GeluTanh:
        return gelu_tanh(x);
    }
    return unsupported();
  }

  Id operator()(const op::Binary& op) {
    if (op.kind == op::Binary::Add) {
      if (const std::optional<Id> sum = one_plus_erf(in_[0], in_[1])) return *sum;
      if (const std::optional<Id> sum = one_plus_erf(in_[1], in_[0])) return *sum;
    }
    if (const auto kind = kernel_kind(op.kind)) return map(*kind, in_[0], in_[1]);
    const std::optional<double> exponent = only_number(in_[1]);
    if (exponent == 0.5) return map(real::Unary::Sqrt, in_[0]);
    if (exponent == 2) return square(in_[0]);
    if (exponent == 3) return multiply(in_[0], square(in_[0]));
    return map(Formula::Power{}, in_[0], in_[1]);
  }

  Id operator()(const op::Sum&) {
    return std::accumulate(in_.begin() + 1, in_.end(), in_[0],
                           [&](Id a, Id b) { return add(a, b); });
  }

  Id operator()(const op::Clip&) { return clip(in_[0], in_[1], in_[2]); }
  Id operator()(const op::Where&) { return map(Formula::Select{}, in_[0], in_[1], in_[2]); }
  Id operator()(const op::Reshape&) { return reshape(in_[0], shape_); }
  Id operator()(const op::Move& op) { return moved(op, in_[0], fill(), shape_); }

  Id operator()(const op::Concat& op) {
    return whole(in_, shape_, [op](const Enclosures& in, const Shape& shape, auto& kernels) {
      return enclose_concat(op, in, shape, kernels);
    });
  }

  Id operator()(const op::Gather& op) {
    return whole(in_, shape_, [op](const Enclosures& in, const Shape& shape, auto& kernels) {
      return enclose_gather(op, in[0], in[1].low, shape, kernels);
    });
  }

  Id operator()(const op::Resample& op) {
    Id result = in_[0];
    for (const op::Resample::Axis& axis : op.axes) result = resample(result, axis);
    for (const op::Resample::Axis& axis : op.axes) {
      std::vector<double> has_taps;
      for (const auto& taps : axis.taps) has_taps.push_back(taps.empty() ? 0 : 1);
      if (std::ranges::find(has_taps, 0) == has_taps.end()) continue;
      result = map(Formula::Select{}, doubles(along(axis.axis), has_taps), result, fill());
    }
    return result;
  }

  Id operator()(const op::Conv& op) {
    const Id sums = product(op, in_[0], in_[1]);
    return in_.size() < 3 ? sums : add(sums, reshape(in_[2], along(1)));
  }

  Id operator()(const op::MatMul& op) { return product(op, in_[0], in_[1]); }

  Id operator()(const op::Gemm& op) {
    const Id a = op.transpose_a ? transposed(in_[0]) : in_[0];
    const Id b = op.transpose_b ? transposed(in_[1]) : in_[1];
    const Id scaled = multiply(product(op::MatMul{}, a, b), number(op.alpha));
    return in_.size() < 3 ? scaled : add(scaled, multiply(in_[2], number(op.beta)));
  }

  Id operator()(const op::Pool& op) {
    const Fold kind = op.kind == op::Pool::Max ? Fold::Max : Fold::Sum;
    const Id folded =
        whole(in_, shape_, [=](const Enclosures& in, const Shape& shape, auto& kernels) {
          return enclose_pool(kind, in[0], op.window, shape, kernels);
        });
    const bool averages = op.kind == op::Pool::Average || op.kind == op::Pool::AverageWithPads;
    return averages ? divide(folded, tap_counts(op)) : folded;
  }

  Id operator()(const op::Reduce& op) {
    switch (op.kind) {
      case op::Reduce::Sum:
        return fold(Fold::Sum, in_[0], op.axes);
      case op::Reduce::Mean:
        return mean(in_[0], op.axes);
      case op::Reduce::Max:
        return fold(Fold::Max, in_[0], op.axes);
      case op::Reduce::Min:
        return fold(Fold::Min, in_[0], op.axes);
    }
    return unsupported();
  }

  // The k-th largest value can only grow with the values.
  Id operator()(const op::TopK& op) {
    return whole(in_, shape_, [op](const Enclosures& in, const Shape& shape, auto& kernels) {
      return on_both_ends(in[0], [&](const Operand& end) {
        return Operand{top_values(op, end, shape, kernels), end.zero_point};
      });
    });
  }

  // The two clamps change no exact value. They keep the ends finite in a row of wide intervals, as
  // under a mask of huge numbers.
  Id operator()(const op::Softmax& op) {
    std::vector<int> axes(op.end_axis - op.first_axis);
    std::iota(axes.begin(), axes.end(), op.first_axis);
    const Id below =
        map(real::Binary::Min, subtract(in_[0], fold(Fold::Max, in_[0], axes)), number(0));
    const Id powers = map(Function::Exp, below);
    const Id sums = map(real::Binary::Max, fold(Fold::Sum, powers, axes), number(1));
    return op.logarithm ? subtract(below, map(Function::Log, sums)) : divide(powers, sums);
  }

  Id operator()(const op::Normalize& op) {
    const Id centered = subtract(in_[0], mean(in_[0], op.axes));
    const Id standard = divide(centered, deviation(mean(square(centered), op.axes), op.epsilon));
    return add(multiply(standard, in_[1]), in_[2]);
  }

  Id operator()(const op::BatchNormalize& op) {
    const Id factor = divide(in_[1], deviation(in_[4], op.epsilon));
    return add(multiply(subtract(in_[0], in_[3]), factor), in_[2]);
  }

  Id operator()(const op::Quantize&) { return unsupported(); }
  Id operator()(const op::DynamicParameter&) { return unsupported(); }
  Id operator()(const op::Round&) { return unsupported(); }
  Id operator()(const op::Cast&) { return unsupported(); }

  // Broadcasts x to the result's shape, if the formula above has not reached it.
  Id in_shape(Id x) {
    if (formula_.shape_of(x) == shape_) return x;
    return formula_.add(real::Binary::Max, {x, x}, shape_);
  }

 private:
  Id unsupported() { return formula_.constant(std::nullopt, shape_); }
  Id numbers(const Array<Rational>& values) {
    return formula_.constant(enclose(values), values.shape);
  }
  Id doubles(const Shape& shape, const std::vector<double>& values) {
    return formula_.constant(
        enclose({Tensor::of_reals(DataType::Float64, shape, values)}, *kernels_), shape);
  }
  Id number(double value) { return doubles({}, {value}); }
  Id fill() { return in_.size() > 1 ? in_[1] : number(0); }

  template <class... Ids>
  Id map(Formula::Operation operation, Ids... operands) {
    return formula_.elementwise(std::move(operation), {operands...});
  }
  Id add(Id a, Id b) { return map(real::Binary::Add, a, b); }
  Id subtract(Id a, Id b) { return map(real::Binary::Sub, a, b); }
  Id multiply(Id a, Id b) { return map(real::Binary::Mul, a, b); }
  Id divide(Id a, Id b) { return map(real::Binary::Div, a, b); }
  Id clip(Id x, Id low, Id high) {
    return map(real::Binary::Min, map(real::Binary::Max, x, low), high);
  }
  Id square(Id x) {
    const Id magnitude = map(real::Unary::Abs, x);
    return multiply(magnitude, magnitude);
  }
  Id deviation(Id variance, float epsilon) {
    return map(real::Unary::Sqrt, add(variance, number(epsilon)));
  }

  std::optional<double> only_number(Id id) const {
    const Enclosure* known = formula_.value_of(id);
    if (known == nullptr || !is_exact(*known) || known->low.codes.size() != 1) return std::nullopt;
    return as_doubles(known->low, *kernels_).real_at(0);
  }

  // 1 + erf(z) is twice the normal distribution at sqrt(2) z, which has no cancellation.
  std::optional<Id> one_plus_erf(Id one, Id erf) {
    const std::optional<Id> z = formula_.argument_of(Function::Erf, erf);
    if (!z || only_number(one) != 1) return std::nullopt;
    formula_.supersede(erf);
    const Id x = multiply(*z, map(real::Unary::Sqrt, number(2)));
    return multiply(map(Function::NormalCdf, x), number(2));
  }

  // (1 + tanh(z)) / 2 is sigmoid(2 z), which has no cancellation.
  Id gelu_tanh(Id x) {
    const auto end = [](double value) {
      return Operand{Tensor::of_reals(DataType::Float64, {}, {value})};
    };
    const Id pi =
        formula_.constant(Enclosure{end(0x1.921fb54442d18p1), end(0x1.921fb54442d19p1)}, {});
    const Id cubic = numbers(Array<Rational>(Rational(44715) / 1000000));
    const Id inner = multiply(x, add(multiply(square(x), cubic), number(1)));
    const Id slope = map(real::Unary::Sqrt, divide(number(8), pi));
    return multiply(x, map(Function::Sigmoid, multiply(inner, slope)));
  }

  // The shape of a vector that runs along one axis of the result.
  Shape along(int axis) const {
    Shape shape(shape_.size() - axis, 1);
    shape.front() = shape_[axis];
    return shape;
  }

  // For a function(operands, shape, kernels).
  template <class Compute>
  Id whole(std::vector<Id> operands, const Shape& shape, const Compute& compute) {
    const auto bound = [compute, shape, kernels = kernels_](const Enclosures& in) {
      return std::optional<Enclosure>(compute(in, shape, *kernels));
    };
    return formula_.add(Formula::Whole(bound), std::move(operands), shape);
  }

  Id reshape(Id x, const Shape& to) {
    return whole({x}, to, [](const Enclosures& in, const Shape& shape, auto&) {
      return on_both_ends(in[0], [&](const Operand& end) {
        return Operand{end.codes.reshaped(shape), end.zero_point};
      });
    });
  }

  Id moved(const op::Move& op, Id x, Id fill, const Shape& to) {
    return whole({x, fill}, to, [op](const Enclosures& in, const Shape& shape, auto& kernels) {
      return enclose_move(op, in[0], in[1], shape, kernels);
    });
  }

  Id transposed(Id matrix) {
    const Shape from = formula_.shape_of(matrix);
    return moved({{strided(from[1], 1), strided(from[0], from[1])}}, matrix, number(0),
                 {from[1], from[0]});
  }

  Id product(const Operator& op, Id a, Id b) {
    return whole({a, b}, shape_, [op](const Enclosures& in, const Shape& shape, auto& kernels) {
      return enclose_product(op, in[0], in[1], shape, kernels);
    });
  }

  Id fold(Fold kind, Id x, const std::vector<int>& axes) {
    Shape shape = formula_.shape_of(x);
    for (const int axis : axes) shape[axis] = 1;
    return whole({x}, shape, [=](const Enclosures& in, const Shape&, auto& kernels) {
      return enclose_reduce(kind, in[0], axes, kernels);
    });
  }

  Id mean(Id x, const std::vector<int>& axes) {
    double count = 1;
    for (const int axis : axes) count *= static_cast<double>(formula_.shape_of(x)[axis]);
    return divide(fold(Fold::Sum, x, axes), number(count));
  }

  Id tap_counts(const op::Pool& op) {
    const bool with_pads = op.kind == op::Pool::AverageWithPads;
    Id counts = number(1);
    for (int axis = 2; axis < std::ssize(shape_); ++axis) {
      const op::WindowAxis& window = op.window[axis - 2];
      const int64_t begin = with_pads ? -window.pad_begin : 0;
      const int64_t end = formula_.shape_of(in_[0])[axis] + (with_pads ? window.pad_end : 0);
      std::vector<double> taps(shape_[axis]);
      for (int64_t i = 0; i < shape_[axis]; ++i) {
        taps[i] = static_cast<double>(taps_within(window, i, begin, end).count);
      }
      counts = multiply(counts, doubles(along(axis), taps));
    }
    return counts;
  }

  // The sum over k of each position's k-th tap, where a missing one is 0.
  Id resample(Id x, const op::Resample::Axis& axis) {
    Shape shape = formula_.shape_of(x);
    const AxisSplit split = split_at(shape, axis.axis);
    shape[axis.axis] = std::ssize(axis.taps);
    size_t most = 1;
    for (const auto& taps : axis.taps) most = std::max(most, taps.size());

    Id total = number(0);
    for (size_t k = 0; k < most; ++k) {
      op::Move sources{
          {strided(split.outer, split.length * split.inner), {}, strided(split.inner, 1)}};
      Array<Rational> weights(along(axis.axis), {});
      for (const auto& taps : axis.taps) {
        sources.offsets[1].push_back(k < taps.size() ? taps[k].source * split.inner
                                                     : op::Move::kFill);
        weights.values.push_back(k < taps.size() ? taps[k].weight : Rational(0));
      }
      total = add(total, multiply(moved(sources, x, number(0), shape), numbers(weights)));
    }
    return total;
  }

  const std::vector<Id>& in_;
  const Shape& shape_;
  Formula& formula_;
  const real::Kernels* kernels_;
};

}  // namespace

Formula::Id translate(const Operator& op, const std::vector<Formula::Id>& operands,
                      const Shape& shape, Formula& formula) {
  Translator translator(operands, shape, formula);
  return translator.in_shape(std::visit(translator, op));
}

}  // namespace exactq::engine::general
