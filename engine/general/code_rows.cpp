#include "engine/general/code_rows.hpp"

#include <cmath>
#include <mutex>

#include "engine/parallel.hpp"

namespace exactq::engine::general {
namespace {

template <class Op>
const Op* operator_of(const plan::Step& step) {
  const auto* apply = std::get_if<plan::Apply>(&step.action);
  return apply != nullptr ? std::get_if<Op>(&apply->op) : nullptr;
}

// The one positive scale that the step puts on its one operand, if that is a double of modest size.
std::optional<double> scale_of(const plan::Step& step) {
  const auto* affine = operator_of<op::Affine>(step);
  if (affine == nullptr || step.domain != plan::Domain::Enclosure || affine->scales.size() != 1 ||
      !affine->scales[0].is_scalar() || !affine->offset.is_scalar()) {
    return std::nullopt;
  }
  const Rational& exact = affine->scales[0].values[0];
  const double scale = exact.get_d();
  return scale > 0x1p-150 && scale < 0x1p150 && exact == scale ? std::optional(scale)
                                                               : std::nullopt;
}

// x / divisor, if x is known to 2^-50 and so the quotient to kParameterError.
std::optional<Tensor> divided(const Enclosure& x, double divisor, const real::Kernels& kernels) {
  const Tensor lows = as_doubles(x.low, kernels);
  const Tensor highs = as_doubles(x.high, kernels);
  Tensor quotients(DataType::Float64, lows.shape());
  for (int64_t i = 0; i < lows.size(); ++i) {
    const double low = lows.elements<double>()[i];
    const double quotient = low / divisor;
    if (!(highs.elements<double>()[i] - low <= std::fabs(low) * 0x1p-50) ||
        !(std::fabs(quotient) <= real::NormalizeParameters<float>::kMaxMagnitude)) {
      return std::nullopt;
    }
    quotients.elements<double>()[i] = quotient;
  }
  return quotients;
}

Operand nearest_floats(const Tensor& doubles) {
  Tensor floats(DataType::Float32, doubles.shape());
  std::ranges::copy(doubles.elements<double>(), floats.elements<float>().begin());
  return {floats};
}

}  // namespace

// Estimates rows in T, one after another.
template <class T>
class CodeRows::Pass {
 public:
  Pass(const CodeRows& rows, const Tensor& codes, Tensor& output)
      : rows_(rows),
        codes_(codes.elements<uint8_t>().data()),
        out_(output.elements<uint8_t>().data()),
        scratch_(3 * rows.length_ + real::kMaxLanes) {
    const Range range = range_of(rows.type_);
    row_ = {.sign_flip = static_cast<uint8_t>(is_signed(codes.type()) ? 0x80 : 0),
            .length = rows.length_,
            .limits = {static_cast<T>(range.low - rows.zero_point_),
                       static_cast<T>(range.high - rows.zero_point_)},
            .zero_point = static_cast<T>(rows.zero_point_),
            .scratch = &scratch_[2 * rows.length_]};
    if (const auto* normalize = std::get_if<Normalize>(&rows.operator_)) {
      gains_.emplace(kIsFloat ? normalize->float_gain : normalize->gain, codes.shape(),
                     *rows.kernels_);
      biases_.emplace(kIsFloat ? normalize->float_bias : normalize->bias, codes.shape(),
                      *rows.kernels_);
    }
  }

  // Of the row that starts at element `begin`. Returns what its kernel does.
  int64_t estimate(int64_t begin, int32_t* open) {
    const real::Arithmetic<T>& kernels = arithmetic<T>(*rows_.kernels_);
    row_.codes = codes_ + begin;
    row_.out = out_ + begin;
    row_.open = open;
    if (const auto* softmax = std::get_if<Softmax>(&rows_.operator_)) {
      if constexpr (kIsFloat) {
        return kernels.softmax(row_, softmax->floats);
      } else {
        return kernels.softmax(row_, softmax->doubles);
      }
    }
    const auto& normalize = std::get<Normalize>(rows_.operator_);
    return kernels.normalize(row_,
                             {normalize.epsilon, gains_->read(begin, row_.length, &scratch_[0]),
                              biases_->read(begin, row_.length, &scratch_[row_.length]),
                              static_cast<T>(normalize.largest_bias)});
  }

 private:
  static constexpr bool kIsFloat = std::is_same_v<T, float>;
  const CodeRows& rows_;
  const uint8_t* codes_;
  uint8_t* out_;
  Scratch<T> scratch_;
  real::RowOfCodes<T> row_;
  std::optional<Reader<T>> gains_;
  std::optional<Reader<T>> biases_;
};

// Each exponent is an interval of one or two doubles, and each entry the middle of its
// exponential's enclosure. Half the enclosure's width bounds the entry's error.
std::optional<CodeRows::Softmax> CodeRows::softmax_of(double scale, double output_scale,
                                                      const real::Kernels& kernels) {
  using Parameters = real::SoftmaxParameters<double>;
  constexpr int kEntries = 16;
  const double inverse = 1 / output_scale;
  if (!(std::fabs(inverse) <= Parameters::kMaxInverseScale)) return std::nullopt;

  double lows[2 * kEntries];
  double highs[2 * kEntries];
  for (int i = 0; i < kEntries; ++i) {
    lows[i] = -i;
    lows[kEntries + i] = -i * kEntries;
  }
  const real::Values<double> factor{&scale, true};
  kernels.intervals.binary(real::Binary::Mul, {{lows}, {lows}}, {factor, factor}, {lows, highs},
                           2 * kEntries);
  kernels.intervals.function(real::Function::Exp, {{lows}, {highs}}, {lows, highs}, 2 * kEntries);

  Softmax softmax{.floats = {.inverse_output_scale = static_cast<float>(inverse)},
                  .doubles = {.inverse_output_scale = inverse}};
  for (int i = 0; i < 2 * kEntries; ++i) {
    const double entry = highs[i] < Parameters::kNegligible ? 0 : (lows[i] + highs[i]) / 2;
    if (entry != 0 && highs[i] - lows[i] > 1.9 * real::kParameterError * entry) return std::nullopt;
    (i < kEntries ? softmax.doubles.fine : softmax.doubles.coarse)[i % kEntries] = entry;
    (i < kEntries ? softmax.floats.fine : softmax.floats.coarse)[i % kEntries] =
        static_cast<float>(entry);
  }
  return softmax;
}

std::optional<CodeRows::Normalize> CodeRows::normalize_of(float epsilon, double scale,
                                                          const Enclosure& gain,
                                                          const Enclosure& bias,
                                                          double output_scale,
                                                          const real::Kernels& kernels) {
  const auto gains = divided(gain, output_scale, kernels);
  const auto biases = divided(bias, output_scale, kernels);
  if (!(epsilon > 0) || std::isinf(epsilon) || !gains || !biases) return std::nullopt;
  const auto [least, greatest] = extremes({*biases}, kernels);
  return Normalize{epsilon / (scale * scale), std::max(-least, greatest), {*gains}, {*biases},
                   nearest_floats(*gains),    nearest_floats(*biases)};
}

std::optional<CodeRows> CodeRows::match(const plan::Plan& plan, const std::vector<Formula::Id>& ids,
                                        const Formula& formula) {
  const plan::Step& last = plan.steps.back();
  const auto* decide = std::get_if<plan::Decide>(&last.action);
  if (decide == nullptr || !decide->scale.is_scalar() || !decide->zero_point.is_scalar() ||
      is_float(last.type) || bit_width(last.type) > 8 || element_count(last.shape) == 0) {
    return std::nullopt;
  }
  const plan::Step& step = plan.steps[last.operands[0]];
  const auto* softmax = operator_of<op::Softmax>(step);
  const auto* normalize = operator_of<op::Normalize>(step);
  if (softmax == nullptr && normalize == nullptr) return std::nullopt;
  const plan::Step& affine = plan.steps[step.operands[0]];
  const std::optional<double> scale = scale_of(affine);
  if (!scale) return std::nullopt;

  CodeRows rows;
  rows.kernels_ = &formula.kernels();
  rows.input_ = affine.operands[0];
  rows.type_ = last.type;
  rows.zero_point_ = decide->zero_point.values[0];
  const double output_scale = decide->scale.values[0];
  const plan::Step& input = plan.steps[rows.input_];
  if (input.domain != plan::Domain::Integer || input.shape != last.shape ||
      formula.value_of(ids[rows.input_]) != nullptr || !std::isnormal(output_scale) ||
      !range_of(last.type).contains({rows.zero_point_, rows.zero_point_})) {
    return std::nullopt;
  }

  int64_t trailing = 0;
  if (softmax != nullptr) {
    const AxisSplit split = split_at(last.shape, softmax->first_axis, softmax->end_axis);
    const auto tables = softmax_of(*scale, output_scale, formula.kernels());
    if (softmax->logarithm || !tables) return std::nullopt;
    rows.length_ = split.length;
    trailing = split.length * split.inner;
    rows.operator_ = *tables;
  } else {
    const Enclosure* gain = formula.value_of(ids[step.operands[1]]);
    const Enclosure* bias = formula.value_of(ids[step.operands[2]]);
    if (gain == nullptr || bias == nullptr || normalize->axes.empty()) return std::nullopt;
    const auto factors =
        normalize_of(normalize->epsilon, *scale, *gain, *bias, output_scale, formula.kernels());
    if (!factors) return std::nullopt;
    rows.length_ = 1;
    for (const int axis : normalize->axes) rows.length_ *= last.shape[axis];
    trailing = element_count(std::span(last.shape).subspan(normalize->axes.front()));
    rows.operator_ = *factors;
  }
  if (rows.length_ != trailing || rows.length_ > real::RowOfCodes<float>::kMaxLength)
    return std::nullopt;
  return rows;
}

std::optional<Estimator::Result> CodeRows::run(const std::vector<Operand>& slots) const {
  const Tensor& codes = slots[input_].codes;
  if (element_size(codes.type()) != 1) return std::nullopt;
  Estimator::Result result{Tensor(type_, codes.shape())};
  std::mutex mutex;
  for_ranges(codes.size() / length_, length_, [&](int64_t row, int64_t end) {
    Pass<float> in_float(*this, codes, result.output);
    std::optional<Pass<double>> in_double;
    std::vector<int32_t> open;
    for (; row < end; ++row) {
      if (in_float.estimate(row * length_, nullptr) == 0) continue;
      if (!in_double) in_double.emplace(*this, codes, result.output);
      open.resize(length_);
      const int64_t open_count = in_double->estimate(row * length_, open.data());
      for (int64_t i = 0; i < open_count; ++i) {
        const std::scoped_lock lock(mutex);
        result.close_calls.push_back(row * length_ + open[i]);
      }
    }
    return true;
  });
  std::ranges::sort(result.close_calls);
  return result;
}

}  // namespace exactq::engine::general
