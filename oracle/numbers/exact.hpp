#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <variant>

#include "graph/data_type.hpp"
#include "graph/rational.hpp"
#include "oracle/numbers/interval.hpp"
#include "oracle/numbers/order.hpp"

namespace exactq::oracle {

// How this thread works with Exact numbers, for as long as the object lives.
class Effort {
 public:
  // A value within 2^-kBoundaryBits units in the last place of a rounding boundary is on it, in
  // a region with an irrational operator.
  static constexpr int kBoundaryBits = 256;

  Effort(int precision, bool irrational);
  ~Effort();
  Effort(const Effort&) = delete;
  Effort& operator=(const Effort&) = delete;

  static int precision();  // Bits in each end of an enclosure.
  static bool irrational();
  // A longer fraction becomes an enclosure, so that no operation's cost is unbounded.
  static int64_t fraction_bits() { return int64_t{16} * precision(); }

 private:
  int precision_;
  bool irrational_;
  const Effort* outer_;
};

// Thrown where the current precision cannot tell how to go on.
struct TooCoarse {};

struct Fraction;
class Enclosure;

// The number type that settles what Interval cannot, with the same interface. It is a special
// value (a signed zero, an infinity or NaN, which follow IEEE's rules), a fraction, or an enclosure
// of a finite number. It stays a fraction whenever it can.
class Exact {
 public:
  Exact() = default;
  explicit Exact(double value);
  explicit Exact(Fraction&& value);
  explicit Exact(std::shared_ptr<const Enclosure> enclosure);

  [[noreturn]] static Exact unknown() { throw TooCoarse{}; }
  static Exact of(const Rational& value);
  static Exact of_integer(uint64_t bits, bool is_signed);
  static Exact pi();

  // One of these three is not null.
  const double* special() const { return std::get_if<double>(&value_); }
  const Fraction* fraction() const { return held<Fraction>(); }
  const Enclosure* enclosure() const { return held<Enclosure>(); }

  // An enclosure of any value but NaN.
  std::shared_ptr<const Enclosure> enclosed() const;
  Interval to_interval() const;

 private:
  template <class T>
  const T* held() const {
    const auto* pointer = std::get_if<std::shared_ptr<const T>>(&value_);
    return pointer ? pointer->get() : nullptr;
  }

  std::variant<double, std::shared_ptr<const Fraction>, std::shared_ptr<const Enclosure>> value_;
};

Exact operator-(const Exact& x);
Exact operator+(const Exact& a, const Exact& b);
inline Exact operator-(const Exact& a, const Exact& b) { return a + -b; }
Exact operator*(const Exact& a, const Exact& b);
Exact operator/(const Exact& a, const Exact& b);
Exact max(const Exact& a, const Exact& b);
Exact min(const Exact& a, const Exact& b);
Exact hull(const Exact& lower, const Exact& upper);
Exact abs(const Exact& x);

// Irrational values that agree to 2^-256 of a float64's last place are equal. sign_of() makes no
// such allowance.
Order compare(const Exact& a, const Exact& b);
Order sign_of(const Exact& x);
inline bool is_nan(const Exact& x) { return x.special() && std::isnan(*x.special()); }
inline bool is_zero(const Exact& x) { return x.special() && *x.special() == 0; }
inline Exact without_negative_zero(const Exact& x) { return is_zero(x) ? Exact() : x; }

Exact round_to_integer(const Exact& x);
std::optional<int64_t> round_within(const Exact& x, Range range);
std::optional<double> round_to_format(const Exact& x, const FloatFormat& format);
std::optional<uint64_t> truncated_bits(const Exact& x);

Exact sqrt(const Exact& x);
Exact exp(const Exact& x);
Exact log(const Exact& x);
Exact tanh(const Exact& x);
Exact erf(const Exact& x);
Exact erfc(const Exact& x);
Exact pow(const Exact& base, const Exact& exponent);

// The power of a positive fraction, if that is a fraction too and not too long.
std::optional<Exact> rational_power(const Exact& base, const Exact& exponent);

}  // namespace exactq::oracle
