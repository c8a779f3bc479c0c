#include "engine/general/code_rows.hpp"

#include <bit>
#include <cmath>

#include "engine/general/steps.hpp"
#include "engine/parallel.hpp"

namespace exactq::engine::general {
namespace {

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
        scratch_((rows.at_once_ + 2) * (rows.length_ + real::kMaxLanes)) {
    const Range range = range_of(rows.type_);
    task_ = {.sign_flip = static_cast<uint8_t>(is_signed(codes.type()) ? 0x80 : 0),
             .length = rows.length_,
             .limits = {static_cast<T>(range.low - rows.zero_point_),
                        static_cast<T>(range.high - rows.zero_point_)},
             .zero_point = static_cast<T>(rows.zero_point_),
             .scratch = &scratch_[2 * round_up(rows.length_, real::kMaxLanes)]};
    if (const auto* normalize = std::get_if<Normalize>(&rows.operator_)) {
      gains_.emplace(kIsFloat ? normalize->float_gain : normalize->gain, codes.shape(),
                     *rows.kernels_);
      biases_.emplace(kIsFloat ? normalize->float_bias : normalize->bias, codes.shape(),
                      *rows.kernels_);
    }
  }

  // Of the rows that start at element `begin`. Returns a bit for each that has an open element.
  uint32_t estimate(int64_t begin, int64_t count, real::OpenSink open) {
    const real::Arithmetic<T>& kernels = arithmetic<T>(*rows_.kernels_);
    task_.codes = codes_ + begin;
    task_.out = out_ + begin;
    task_.rows = count;
    task_.open = open;
    if (const auto* softmax = std::get_if<Softmax>(&rows_.operator_)) {
      if constexpr (kIsFloat) {
        return kernels.softmax(task_, softmax->floats);
      } else {
        return kernels.softmax(task_, softmax->doubles);
      }
    }
    const auto& normalize = std::get<Normalize>(rows_.operator_);
    return kernels.normalize(task_,
                             {normalize.epsilon, gains_->read(begin, task_.length, &scratch_[0]),
                              biases_->read(begin, task_.length, &scratch_[task_.length]),
                              static_cast<T>(normalize.largest_bias)});
  }

 private:
  static constexpr bool kIsFloat = std::is_same_v<T, float>;
  const CodeRows& rows_;
  const uint8_t* codes_;
  uint8_t* out_;
  Scratch<T> scratch_;
  real::RowsOfCodes<T> task_;
  std::optional<Reader<T>> gains_;
  std::optional<Reader<T>> biases_;
};

// Each exponent is an interval of one or two doubles, and each entry the middle of its
// exponential's enclosure. Half the enclosure's width bounds the entry's error.
std::optional<CodeRows::Softmax> CodeRows::softmax_of(bool logarithm, double scale,
                                                      double output_scale,
                                                      const real::Kernels& kernels) {
  using Parameters = real::SoftmaxParameters<double>;
  constexpr int kEntries = 16;
  const double inverse = 1 / output_scale;
  const double step = logarithm ? scale / output_scale : 0;
  if (!(std::max(std::fabs(inverse), std::fabs(step)) <= Parameters::kMaxInverseScale))
    return std::nullopt;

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

  Softmax softmax{
      .floats = {.inverse_output_scale = static_cast<float>(inverse),
                 .logarithm = logarithm,
                 .step = static_cast<float>(step)},
      .doubles = {.inverse_output_scale = inverse, .logarithm = logarithm, .step = step}};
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

std::unique_ptr<CodeRows> CodeRows::match(const plan::Plan& plan, plan::Slot slot,
                                          const Constants& constants,
                                          const real::Kernels& kernels) {
  const plan::Step& last = plan.steps.back();
  const plan::Step& step = plan.steps[slot];
  const auto& decide = std::get<plan::Decide>(last.action);
  const auto* softmax = applied<op::Softmax>(step);
  const auto* normalize = applied<op::Normalize>(step);
  if ((softmax == nullptr && normalize == nullptr) || !decide.scale.is_scalar() ||
      !decide.zero_point.is_scalar() || is_float(last.type) || bit_width(last.type) > 8) {
    return nullptr;
  }
  const plan::Step& affine = plan.steps[step.operands[0]];
  const std::optional<double> scale = only_scale_of(affine);
  if (!scale) return nullptr;

  auto rows = std::make_unique<CodeRows>();
  rows->kernels_ = &kernels;
  rows->input_ = affine.operands[0];
  rows->type_ = last.type;
  rows->zero_point_ = decide.zero_point.values[0];
  const double output_scale = decide.scale.values[0];
  const plan::Step& input = plan.steps[rows->input_];
  if (input.domain != plan::Domain::Integer || input.shape != step.shape ||
      !std::isnormal(output_scale) ||
      !range_of(last.type).contains({rows->zero_point_, rows->zero_point_})) {
    return nullptr;
  }

  int64_t trailing = 0;
  bool rows_are_alike = true;
  if (softmax != nullptr) {
    const AxisSplit split = split_at(step.shape, softmax->first_axis, softmax->end_axis);
    const auto tables = softmax_of(softmax->logarithm, *scale, output_scale, kernels);
    if (!tables) return nullptr;
    rows->length_ = split.length;
    trailing = split.length * split.inner;
    rows->operator_ = *tables;
  } else {
    const Enclosure* gain = constants(step.operands[1]);
    const Enclosure* bias = constants(step.operands[2]);
    if (gain == nullptr || bias == nullptr || !gain->low.codes || !bias->low.codes ||
        normalize->axes.empty())
      return nullptr;
    const auto factors =
        normalize_of(normalize->epsilon, *scale, *gain, *bias, output_scale, kernels);
    if (!factors) return nullptr;
    rows->length_ = 1;
    for (const int axis : normalize->axes) rows->length_ *= step.shape[axis];
    const auto of_a_row = std::span(step.shape).subspan(normalize->axes.front());
    trailing = element_count(of_a_row);
    rows->operator_ = *factors;
    for (const Tensor& x : {gain->low.codes, bias->low.codes}) {
      const auto inner = std::span(x.shape()).last(std::min(x.shape().size(), of_a_row.size()));
      rows_are_alike = rows_are_alike && element_count(inner) == x.size();
    }
  }
  if (rows->length_ != trailing || trailing > real::RowsOfCodes<float>::kMaxLength) return nullptr;
  rows->at_once_ = rows_are_alike ? rows_at_once(trailing, sizeof(float)) : 1;
  return rows;
}

bool CodeRows::fill(const std::vector<Operand>& slots, Tensor& output,
                    CloseCalls& close_calls) const {
  const Tensor& codes = slots[input_].codes;
  if (element_size(codes.type()) != 1) return false;
  return for_ranges(codes.size() / length_, length_, [&](int64_t row, int64_t end) {
    Pass<float> in_float(*this, codes, output);
    std::optional<Pass<double>> in_double;
    for (; row < end; row += at_once_) {
      uint32_t open_rows = in_float.estimate(row * length_, std::min(at_once_, end - row), {});
      for (; open_rows != 0; open_rows &= open_rows - 1) {
        const int64_t begin = (row + std::countr_zero(open_rows)) * length_;
        if (!in_double) in_double.emplace(*this, codes, output);
        in_double->estimate(begin, 1, close_calls.from(begin));
      }
    }
    return true;
  });
}

}  // namespace exactq::engine::general
