#include "oracle/formulas.hpp"

#include "oracle/ops/affine.hpp"
#include "oracle/ops/binary.hpp"
#include "oracle/ops/cast.hpp"
#include "oracle/ops/dynamic_parameter.hpp"
#include "oracle/ops/movement.hpp"
#include "oracle/ops/normalize.hpp"
#include "oracle/ops/pool.hpp"
#include "oracle/ops/product.hpp"
#include "oracle/ops/quantize.hpp"
#include "oracle/ops/reduce.hpp"
#include "oracle/ops/resample.hpp"
#include "oracle/ops/select.hpp"
#include "oracle/ops/softmax.hpp"
#include "oracle/ops/sum.hpp"
#include "oracle/ops/top_k.hpp"
#include "oracle/ops/unary.hpp"
#include "oracle/settler.hpp"

namespace exactq::oracle {
namespace {

template <class Number, class Formula>
class FormulaSource final : public Source<Number> {
 public:
  FormulaSource(Formula formula, const Site& site, Settler& settler)
      : formula_(std::move(formula)),
        site_(site),
        settler_(settler),
        is_real_(site.output().real || site.reads_real()) {}

  Number at(int64_t index) override {
    const Number x = formula_(index);
    if (!is_real_) return x;
    if constexpr (!std::is_same_v<Number, Exact>) {
      if (x.is_unknown() && site_.output().real) {
        return Number(settler_.enclose(site_.output(), index));
      }
    } else if (is_nan(x)) {
      site_.has_no_meaning(
          fmt::format("element {} has no real value, as with 0 / 0, inf - inf or log(-1)", index));
    }
    return without_negative_zero(x);
  }

 private:
  Formula formula_;
  Site site_;
  Settler& settler_;
  bool is_real_;
};

template <class Number>
std::unique_ptr<Source<Number>> dispatch(const Operands<Number>& in, Settler& settler) {
  return std::visit(
      [&](const auto& op) -> std::unique_ptr<Source<Number>> {
        using Formula = decltype(formula(op, in));
        return std::make_unique<FormulaSource<Number, Formula>>(formula(op, in), in.site, settler);
      },
      in.site.node.op);
}

}  // namespace

std::unique_ptr<Source<Interval>> source_for(const Operands<Interval>& in, Settler& settler) {
  return dispatch(in, settler);
}

std::unique_ptr<Source<Ball>> source_for(const Operands<Ball>& in, Settler& settler) {
  return dispatch(in, settler);
}

std::unique_ptr<Source<Exact>> source_for(const Operands<Exact>& in, Settler& settler) {
  return dispatch(in, settler);
}

}  // namespace exactq::oracle
