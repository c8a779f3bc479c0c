#include "engine/general/elementwise.hpp"

#include <algorithm>
#include <cmath>
#include <functional>

#include "engine/general/map_chunks.hpp"

namespace exactq::engine::general {
namespace {

// One chunk of an elementwise operator, in T.
template <class T>
struct Evaluate {
  const real::Pointwise<T>& arithmetic;
  std::span<const real::Values<T>> in;
  T* out;
  T* spare;
  int64_t count;

  bool unary(real::Unary kind) const {
    arithmetic.unary(kind, in[0], out, count);
    return true;
  }
  bool binary(real::Binary kind, real::Values<T> a, real::Values<T> b) const {
    return arithmetic.binary(kind, a, b, out, count);
  }

  bool operator()(const op::Unary& op) const {
    using enum op::Unary::Kind;
    const auto with = [&](real::Binary kind, T constant) {
      return binary(kind, in[0], {&constant, true});
    };
    const T one = 1;
    constexpr bool kIsFloat = std::is_floating_point_v<T>;
    switch (op.kind) {
      case Neg:
        return with(real::Binary::Mul, -1);
      case Relu:
        return with(real::Binary::Max, 0);
      case Not:
        return with(real::Binary::Equal, 0);
      case Abs:
        return unary(real::Unary::Abs);
      case Floor:
        return unary(real::Unary::Floor);
      case Ceil:
        return unary(real::Unary::Ceil);
      case RoundEven:
        return unary(real::Unary::RoundEven);
      case Sqrt:
        return kIsFloat && unary(real::Unary::Sqrt);
      case LeakyRelu:
        return kIsFloat && with(real::Binary::PRelu, static_cast<T>(op.alpha));
      case Reciprocal:
        return kIsFloat && binary(real::Binary::Div, {&one, true}, in[0]);
      default:
        return false;
    }
  }

  bool operator()(const op::Binary& op) const {
    const auto kind = kernel_kind(op.kind);
    return kind && binary(*kind, in[0], in[1]);
  }

  bool operator()(const op::Clip&) const {
    return binary(real::Binary::Max, in[0], in[1]) && binary(real::Binary::Min, {out}, in[2]);
  }

  bool operator()(const op::Where&) const {
    arithmetic.select(in[0], in[1], in[2], out, count);
    return true;
  }

  // The operands are the offset, and then each term's two factors.
  bool operator()(const op::Affine&) const {
    real::Values<T> sum = in[0];
    for (size_t i = 1; i < in.size(); i += 2, sum = {out}) {
      arithmetic.binary(real::Binary::Mul, in[i], in[i + 1], spare, count);
      binary(real::Binary::Add, sum, {spare});
    }
    return in.size() > 1 || binary(real::Binary::Max, sum, sum);
  }

  bool operator()(const auto&) const { return false; }
};

bool is_narrower_than_double(DataType type) { return is_float(type) && type != DataType::Float64; }

// A result for a narrower float is first rounded to double. That does no harm: 53 bits are at least
// twice 24 and two more, which is enough for +, -, *, / and the square root (Figueroa).
template <class T>
bool compute_in(const Operator& op, const std::vector<Operand>& operands, Operand& result,
                const real::Kernels& kernels) {
  const DataType type = result.codes.type();
  const auto compute = [&](std::span<const real::Values<T>> in, T* out, T* spare, int64_t count) {
    if (!std::visit(Evaluate<T>{arithmetic<T>(kernels), in, out, spare, count}, op)) return false;
    if constexpr (std::is_same_v<T, double>) {
      if (is_narrower_than_double(type))
        kernels.round_to_format(format_for_kernels(type), out, count);
    }
    return true;
  };
  return map_chunks<T>(operands, result, kernels, compute);
}

bool has_float(const std::vector<Operand>& operands) {
  return std::ranges::any_of(operands, [](const Operand& x) { return is_float(x.codes.type()); });
}

// Whether each result is one of the operands' values, or a truth value.
bool only_selects(const Operator& op) {
  if (const auto* unary = std::get_if<op::Unary>(&op)) {
    return unary->kind == op::Unary::Relu || unary->kind == op::Unary::Not;
  }
  if (const auto* binary = std::get_if<op::Binary>(&op)) {
    using enum op::Binary::Kind;
    return binary->kind != Add && binary->kind != Sub && binary->kind != Mul &&
           binary->kind != Div && binary->kind != PRelu;
  }
  return !std::holds_alternative<op::Affine>(op);
}

bool is_above_int64(const Operand& operand) {
  return operand.codes.type() == DataType::UInt64 &&
         std::ranges::any_of(operand.codes.elements<int64_t>(), [](int64_t x) { return x < 0; });
}

// For integers, of which neither the results nor any step toward them exceeds `magnitude`.
bool compute_integers(const Operator& op, const std::vector<Operand>& operands, double magnitude,
                      Operand& result, const real::Kernels& kernels) {
  if (magnitude <= kFloatIntegers) return compute_in<float>(op, operands, result, kernels);
  if (magnitude < kDoubleIntegers) return compute_in<double>(op, operands, result, kernels);
  return std::ranges::none_of(operands, is_above_int64) &&
         compute_in<int64_t>(op, operands, result, kernels);
}

// Whole numbers modulo 2^64, and the largest of their magnitudes.
std::pair<Operand, double> whole_numbers(const Array<Rational>& numbers) {
  Tensor codes(DataType::Int64, numbers.shape);
  double magnitude = 0;
  for (int64_t i = 0; i < codes.size(); ++i) {
    const BigInt& number = numbers.values[i].get_num();
    const uint64_t low_bits = number.get_ui();
    codes.elements<uint64_t>()[i] = number < 0 ? -low_bits : low_bits;
    magnitude = std::max(magnitude, std::fabs(number.get_d()));
  }
  return {{codes}, magnitude};
}

bool apply_affine(const Operator& op, const std::vector<Operand>& operands, Operand& result,
                  const real::Kernels& kernels) {
  const auto& affine = std::get<op::Affine>(op);
  auto [offset, magnitude] = whole_numbers(affine.offset);
  std::vector<Operand> terms{offset};
  for (size_t i = 0; i < operands.size(); ++i) {
    const auto [scale, largest] = whole_numbers(affine.scales[i]);
    terms.insert(terms.end(), {scale, operands[i]});
    magnitude += std::max(largest, 1.0) * magnitude_bound(operands[i]);
  }
  return compute_integers(op, terms, magnitude, result, kernels);
}

// Of the values to be cast to an integer type, once they are truncated.
bool fits(real::Bounds<double> values, DataType type) {
  const Range range = range_of(type);
  return std::trunc(values.low) >= static_cast<double>(range.low) &&
         std::trunc(values.high) <= std::min(static_cast<double>(range.high), kDoubleIntegers);
}

bool cast(const Operand& x, Operand& result, const real::Kernels& kernels) {
  const DataType from = x.codes.type();
  const DataType to = result.codes.type();
  if (is_integer(from) && bit_width(from) == 64) {
    const auto [low, high] = extremes(x, kernels);
    if (std::max(-low, high) >= kDoubleIntegers) return false;
  }
  // Loading as float is then the one rounding.
  if (to == DataType::Float32 && (fits_float(x) || (bit_width(from) <= 32 && x.zero_point == 0))) {
    const Reader<float> reader(x, x.codes.shape(), kernels);
    float* const out = result.codes.elements<float>().data();
    return for_ranges(x.codes.size(), 1, [&](int64_t begin, int64_t end) {
      const float* values = reader.read_dense(begin, end - begin, out + begin);
      if (values != out + begin) std::copy(values, values + (end - begin), out + begin);
      return true;
    });
  }
  const auto convert = [&](std::span<const real::Values<double>> in, double* out, double*,
                           int64_t count) {
    if (is_float(to)) {
      std::copy_n(in[0].data, count, out);
      if (to != DataType::Float64) kernels.round_to_format(format_for_kernels(to), out, count);
      return true;
    }
    const real::Bounds<double> values = kernels.doubles.extremes(in[0].data, count);
    const double zero = 0;
    if (to == DataType::Bool) {
      return !std::isnan(values.low) &&
             kernels.doubles.binary(real::Binary::NotEqual, in[0], {&zero, true}, out, count);
    }
    kernels.doubles.unary(real::Unary::Truncate, in[0], out, count);
    return fits(values, to);
  };
  return map_chunks<double>({x}, result, kernels, convert);
}

// Types narrower than a byte have been wrapped only to the byte.
void wrap_to_width(Tensor& codes) {
  const int spare_bits = 8 - bit_width(codes.type());
  if (spare_bits <= 0) return;
  const bool has_sign = is_signed(codes.type());
  for (uint8_t& code : codes.elements<uint8_t>()) {
    const auto top = static_cast<uint8_t>(code << spare_bits);
    code = has_sign ? static_cast<int8_t>(top) >> spare_bits : top >> spare_bits;
  }
}

// Not, And, Or and Xor on bytes as they are. False unless all are unshifted and of one shape.
bool apply_logic(const Operator& op, const std::vector<Operand>& operands, Operand& result) {
  const auto is_plain = [&](const Operand& x) {
    return element_size(x.codes.type()) == 1 && x.zero_point == 0 &&
           x.codes.shape() == result.codes.shape();
  };
  if (!is_plain(result) || !std::ranges::all_of(operands, is_plain)) return false;
  const auto with = [&](auto operation) {
    const uint8_t* const first = operands.front().codes.elements<uint8_t>().data();
    const uint8_t* const second = operands.back().codes.elements<uint8_t>().data();
    std::transform(first, first + result.codes.size(), second,
                   result.codes.elements<uint8_t>().data(), operation);
    return true;
  };
  if (const auto* unary = std::get_if<op::Unary>(&op)) {
    return unary->kind == op::Unary::Not && with([](uint8_t x, uint8_t) { return x == 0; });
  }
  const auto* binary = std::get_if<op::Binary>(&op);
  return binary != nullptr && ((binary->kind == op::Binary::And && with(std::bit_and())) ||
                               (binary->kind == op::Binary::Or && with(std::bit_or())) ||
                               (binary->kind == op::Binary::Xor && with(std::bit_xor())));
}

}  // namespace

std::optional<real::Binary> kernel_kind(op::Binary::Kind kind) {
  using To = real::Binary;
  switch (kind) {
    case op::Binary::Add:
      return To::Add;
    case op::Binary::Sub:
      return To::Sub;
    case op::Binary::Mul:
      return To::Mul;
    case op::Binary::Div:
      return To::Div;
    case op::Binary::Min:
    case op::Binary::And:
      return To::Min;
    case op::Binary::Max:
    case op::Binary::Or:
      return To::Max;
    case op::Binary::PRelu:
      return To::PRelu;
    case op::Binary::Equal:
      return To::Equal;
    case op::Binary::Xor:
      return To::NotEqual;
    case op::Binary::Less:
      return To::Less;
    case op::Binary::LessOrEqual:
      return To::LessOrEqual;
    case op::Binary::Greater:
      return To::Greater;
    case op::Binary::GreaterOrEqual:
      return To::GreaterOrEqual;
    case op::Binary::Pow:
      break;
  }
  return std::nullopt;
}

bool apply_to_floats(const Operator& op, std::span<const real::Values<float>> operands, float* out,
                     int64_t count, const real::Kernels& kernels) {
  return std::visit(Evaluate<float>{kernels.floats, operands, out, nullptr, count}, op);
}

bool apply_elementwise(const Operator& op, const std::vector<Operand>& operands,
                       std::optional<Range> range, Operand& result, const real::Kernels& kernels) {
  if (std::holds_alternative<op::Cast>(op)) return cast(operands[0], result, kernels);
  if (std::holds_alternative<op::Affine>(op)) return apply_affine(op, operands, result, kernels);
  if (apply_logic(op, operands, result)) return true;
  if (has_float(operands)) {
    const DataType type = result.codes.type();
    const bool in_float = (type == DataType::Float32 || is_integer(type)) &&
                          std::ranges::all_of(operands, fits_float);
    return in_float ? compute_in<float>(op, operands, result, kernels)
                    : compute_in<double>(op, operands, result, kernels);
  }
  // Without a range, arithmetic may wrap, which only int64_t does.
  double magnitude = range              ? static_cast<double>(range->magnitude())
                     : only_selects(op) ? 0
                                        : INFINITY;
  for (const Operand& operand : operands) magnitude = std::max(magnitude, magnitude_bound(operand));
  if (!compute_integers(op, operands, magnitude, result, kernels)) return false;
  wrap_to_width(result.codes);
  return true;
}

}  // namespace exactq::engine::general
