#include "oracle/destination.hpp"

namespace exactq::oracle {
namespace {

bool asks_to_saturate(const Site& site) {
  if (const auto* quantize = site.as<op::Quantize>()) return quantize->saturate;
  const auto* cast = site.as<op::Cast>();
  return cast != nullptr && cast->saturate;
}

}  // namespace

Destination::Destination(const Site& site, Shape shape)
    : site_(site),
      tensor_(site.output().type, std::move(shape)),
      is_float_(is_float(tensor_.type())) {
  const int bits = bit_width(tensor_.type());
  if (is_float_) {
    format_ = format_of(tensor_.type());
    saturates_ = !format_.has_nan || (bits == 8 && asks_to_saturate(site));
  } else {
    mask_ = UINT64_MAX >> (64 - bits);
    sign_bit_ = is_signed(tensor_.type()) ? uint64_t{1} << (bits - 1) : 0;
  }
}

bool Destination::store_special_integer(int64_t position, const Exact& x) {
  if (!x.special()) return false;
  if (is_nan(x)) site_.has_no_meaning("NaN cannot be converted to an integer");
  set_wrapped(position, *x.special() < 0 ? sign_bit_ : sign_bit_ - 1);
  return true;
}

void Destination::set_float(int64_t position, double value) {
  if (tensor_.type() == DataType::Float32) {
    tensor_.elements<float>()[position] = std::isnan(value) ? NAN : static_cast<float>(value);
    return;
  }
  if (std::isnan(value)) {
    value = format_.has_nan ? NAN : format_.max;
  } else if (std::fabs(value) > format_.max && (saturates_ || !format_.has_infinity)) {
    value = saturates_ ? std::copysign(format_.max, value) : NAN;
  } else if (value == 0 && tensor_.type() == DataType::Float8E8M0) {
    value = std::ldexp(1, format_.min_exponent);  // The type has no zero to pad with.
  }
  tensor_.set_real(position, value);
}

}  // namespace exactq::oracle
