#pragma once

#include <gmp.h>
#include <mpfi.h>
#include <mpfr.h>

#include <memory>

#include "oracle/numbers/exact.hpp"

namespace exactq::oracle {

// An MPFI interval at this thread's precision. Boost's wrapper takes its precision from a global
// that all threads share. An infinite end stands for an overflow, and [0, tiny] for an underflow.
class Enclosure {
 public:
  Enclosure() { mpfi_init2(value_, Effort::precision()); }
  ~Enclosure() { mpfi_clear(value_); }
  Enclosure(const Enclosure&) = delete;
  Enclosure& operator=(const Enclosure&) = delete;

  mpfi_ptr get() { return value_; }
  mpfi_srcptr get() const { return value_; }
  mpfr_ptr low() { return &value_->left; }
  mpfr_srcptr low() const { return &value_->left; }
  mpfr_ptr high() { return &value_->right; }
  mpfr_srcptr high() const { return &value_->right; }

 private:
  mpfi_t value_;
};

// The result of an MPFI function.
template <class Function, class... Operands>
Exact enclose(Function function, const Operands&... operands) {
  auto result = std::make_shared<Enclosure>();
  function(result->get(), operands.enclosed()->get()...);
  return Exact(std::move(result));
}

}  // namespace exactq::oracle
