#include <algorithm>

#include "rewriter/export/steps.hpp"

namespace exactq::exporter {
namespace {

using Channel = plan::Formula::Channel;
constexpr Holding kWord{DataType::Int64};

// One of the formula's numbers for each channel, or a single one if they are all the same.
template <class Pick>
Integers numbers(const plan::Formula& formula, Pick pick) {
  const auto number = [&](const Channel& channel) { return BigInt(pick(channel)).get_si(); };
  Integers all = known(map_arrays<int64_t>(number, formula.channels));
  return all.range.low == all.range.high ? known(all.range.low) : all;
}

bool is_all(const Integers& constant, int64_t value) {
  return constant.range == Range{value, value};
}

// The formula as it stands. The prover has checked its sizes channel by channel, which ranges for
// whole tensors could not do.
class OneWord {
 public:
  OneWord(FragmentWriter& writer, const plan::Formula& formula,
          const std::vector<Integers>& operands)
      : writer_(writer), formula_(formula), operands_(operands) {}

  Integers total() {
    Integers sum{.holding = kWord, .range = range()};
    std::string products;
    for (size_t n = 0; n < formula_.channels.values[0].quotients.size(); ++n) {
      if (n == 0 || !shares_factors()) products = sum_of_products(n);
      const Integers offset =
          numbers(formula_, [&](const Channel& c) { return c.quotients[n].offset; });
      const Integers divisor =
          numbers(formula_, [&](const Channel& c) { return c.quotients[n].divisor; });
      sum.name = plus(sum.name, apply("Div", apply("Add", products, offset, 0), divisor, 1));
    }
    sum.name =
        apply("Add", sum.name, numbers(formula_, [](const Channel& c) { return c.base; }), 0);
    sum.shape = shape_;
    return sum;
  }

 private:
  std::string apply(const char* op_type, const std::string& x, const Integers& constant,
                    int64_t neutral) {
    if (is_all(constant, neutral)) return x;
    shape_ = broadcast(shape_, constant.shape).value();
    return writer_.node(op_type, {x, held(writer_, constant, kWord)});
  }

  std::string plus(const std::string& sum, const std::string& x) {
    return sum.empty() ? x : writer_.node("Add", {sum, x});
  }

  std::string sum_of_products(size_t n) {
    std::string sum;
    for (size_t i = 0; i < operands_.size(); ++i) {
      const Integers factor =
          numbers(formula_, [&](const Channel& c) { return c.quotients[n].factors[i]; });
      shape_ = broadcast(shape_, operands_[i].shape).value();
      sum = plus(sum, apply("Mul", operands_[i].name, factor, 1));
    }
    return sum.empty() ? writer_.scalar(kWord.type, 0) : sum;
  }

  bool shares_factors() const {
    return std::ranges::all_of(formula_.channels.values, [](const Channel& channel) {
      return channel.quotients.front().factors == channel.quotients.back().factors;
    });
  }

  Range range() const {
    Range all{INT64_MAX, INT64_MIN};
    for (const Channel& channel : formula_.channels.values) {
      BigInt most = channel.base;
      for (const plan::Quotient& quotient : channel.quotients) {
        BigInt numerator = quotient.offset;
        for (size_t i = 0; i < operands_.size(); ++i) {
          const Range range = operands_[i].range;
          numerator += quotient.factors[i] * (quotient.factors[i] > 0 ? range.high : range.low);
        }
        most += numerator / quotient.divisor;
      }
      all = {std::min(all.low, channel.base.get_si()), std::max(all.high, most.get_si())};
    }
    return all;
  }

  FragmentWriter& writer_;
  const plan::Formula& formula_;
  const std::vector<Integers>& operands_;
  Shape shape_;
};

// Long multiplication. Each column adds one digit of every coefficient, times its operand, to the
// carry from the column before. Of the columns behind the binary point only the carry matters.
class SeveralWords {
 public:
  SeveralWords(FragmentWriter& writer, const plan::Formula& formula,
               const std::vector<Integers>& operands)
      : writer_(writer), formula_(formula), operands_(operands) {
    int bits = 0;
    for (const Channel& channel : formula.channels.values) {
      const int64_t base = channel.base.get_si();
      saturation_ = std::max(
          saturation_, Range{channel.clamp.low - base, channel.clamp.high - base}.magnitude() + 2);
      for (const plan::Quotient& quotient : channel.quotients) {
        bits = std::max(bits, bits_of(quotient.offset));
        for (const BigInt& factor : quotient.factors) bits = std::max(bits, bits_of(factor));
      }
    }
    // A word holds a column's sum, and a saturated code with one more digit.
    int64_t reach = saturation_;
    for (const Integers& operand : operands) reach += operand.range.magnitude();
    width_ = 60 - bits_of(reach);
    const int point = bits_of(formula.channels.values[0].quotients[0].divisor) - 1;
    fraction_columns_ = (point + width_ - 1) / width_;
    alignment_ = fraction_columns_ * width_ - point;
    columns_ = std::max(fraction_columns_ + 1, (bits + alignment_ + width_ - 1) / width_);
  }

  Integers total() {
    Integers sum = numbers(formula_, [](const Channel& channel) { return channel.base; });
    for (size_t n = 0; n < formula_.channels.values[0].quotients.size(); ++n) {
      sum = add(writer_, quotient(n), sum);
    }
    return sum;
  }

 private:
  static int bits_of(const BigInt& x) { return static_cast<int>(mpz_sizeinbase(x.get_mpz_t(), 2)); }

  // With the number's sign.
  BigInt digit(const BigInt& number, int column) const {
    const BigInt magnitude = (abs(number) << alignment_ >> column * width_) % (BigInt(1) << width_);
    return magnitude * sgn(number);
  }

  Integers column_sum(size_t n, int column, Integers sum) {
    for (size_t i = 0; i < operands_.size(); ++i) {
      const Integers factor = numbers(
          formula_, [&](const Channel& c) { return digit(c.quotients[n].factors[i], column); });
      if (!is_all(factor, 0)) sum = add(writer_, multiply(writer_, operands_[i], factor), sum);
    }
    return add(writer_, sum, numbers(formula_, [&](const Channel& c) {
                 return digit(c.quotients[n].offset, column);
               }));
  }

  Integers quotient(size_t n) {
    const int64_t base = int64_t{1} << width_;
    std::vector<Integers> whole_digits;
    Integers sum = column_sum(n, 0, known(0));
    for (int column = 1; column < columns_; ++column) {
      const Integers carry = divide(writer_, sum, base);
      if (column > fraction_columns_) whole_digits.push_back(remainder(writer_, sum, carry, base));
      sum = column_sum(n, column, carry);
    }
    // Digits that already saturate the code go on doing so, whatever follows them.
    for (; !whole_digits.empty(); whole_digits.pop_back()) {
      sum = clamped(writer_, sum, Array(Range{-saturation_, saturation_}));
      sum = add(writer_, multiply(writer_, sum, known(base)), whole_digits.back());
    }
    return sum;
  }

  FragmentWriter& writer_;
  const plan::Formula& formula_;
  const std::vector<Integers>& operands_;
  int width_ = 0;      // Of a digit, in bits.
  int alignment_ = 0;  // The shift that puts the binary point between two columns.
  int fraction_columns_ = 0;
  int columns_ = 0;
  int64_t saturation_ = 0;
};

}  // namespace

Integers rounded(FragmentWriter& writer, const plan::Formula& formula,
                 const std::vector<Integers>& operands) {
  std::vector<Integers> words;
  for (const Integers& operand : operands) words.push_back(converted(writer, operand, kWord));
  const Integers total = formula.fits_one_word ? OneWord(writer, formula, words).total()
                                               : SeveralWords(writer, formula, words).total();
  return clamped(writer, total,
                 map_arrays<Range>([](const Channel& c) { return c.clamp; }, formula.channels));
}

}  // namespace exactq::exporter
