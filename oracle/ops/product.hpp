// MatMul: y = a b.  Gemm: y = alpha * a b + beta * c.  Conv: y = x (*) weights + bias.
// Contraction says which elements meet. A tap in the padding adds no term.
#pragma once

#include "oracle/filters/codes.hpp"
#include "oracle/filters/dense_product.hpp"
#include "oracle/filters/float_sum.hpp"
#include "oracle/indexing/contraction.hpp"
#include "oracle/ops/operands.hpp"

namespace exactq::oracle {

template <class Number>
class SumOfProducts {
 public:
  explicit SumOfProducts(const Operands<Number>& in)
      : site_(in.site), sources_{in[0], in[1]}, filtered_(in.filtered), dense_(in.dense_product) {}

  Number operator()(int64_t index) {
    if constexpr (!std::is_same_v<Number, Exact>) {
      const Number sum = dense_ ? dense_->at<Number>(index) : Number::unknown();
      if (!sum.is_unknown()) return sum;
    }
    return term_by_term(index);
  }

 private:
  Number term_by_term(int64_t index) {
    if (!terms_) prepare();
    if (left_codes_ && right_codes_) {
      CodeSum<Number> sum;
      terms_->for_each_term(index, [&](int64_t left, int64_t right) {
        sum.add(left_codes_->at(left) * right_codes_->at(right));
      });
      return sum.total();
    }
    if (left_reals_ && right_reals_) {
      FloatSum<Number> sum;
      terms_->for_each_term(index, [&](int64_t left, int64_t right) {
        sum.add_product(left_reals_->at(left), right_reals_->at(right));
      });
      if (const std::optional<Number> total = sum.total()) return *total;
    }
    Number sum(0.0);
    terms_->for_each_term(index, [&](int64_t left, int64_t right) {
      sum = sum +
            sources_[terms_->left.operand]->at(left) * sources_[terms_->right.operand]->at(right);
    });
    return sum;
  }

  void prepare() {
    terms_ = Contraction::of(site_);
    if (!filtered_) return;
    left_codes_ = Codes::of(site_, terms_->left.operand);
    right_codes_ = Codes::of(site_, terms_->right.operand);
    if (left_codes_ && right_codes_) return;
    left_reals_ = ShortReals::of(site_, terms_->left.operand);
    right_reals_ = ShortReals::of(site_, terms_->right.operand);
  }

  Site site_;
  std::array<Source<Number>*, 2> sources_;
  bool filtered_;
  const DenseProduct* dense_;
  std::optional<Contraction> terms_;
  std::unique_ptr<Codes> left_codes_;
  std::unique_ptr<Codes> right_codes_;
  std::optional<ShortReals> left_reals_;
  std::optional<ShortReals> right_reals_;
};

template <class Number>
auto formula(const op::MatMul&, const Operands<Number>& in) {
  return SumOfProducts<Number>(in);
}

template <class Number>
auto formula(const op::Gemm& op, const Operands<Number>& in) {
  return
      [op, product = SumOfProducts<Number>(in),
       c = in.optional(2) ? std::optional(in.broadcast(2)) : std::nullopt](int64_t index) mutable {
        const Number scaled = Number(op.alpha) * product(index);
        return c ? scaled + Number(op.beta) * (*c)(index) : scaled;
      };
}

template <class Number>
auto formula(const op::Conv&, const Operands<Number>& in) {
  return [product = SumOfProducts<Number>(in), bias = in.optional(2),
          y = split_at(in.site.output().shape, 1)](int64_t index) mutable {
    return bias ? product(index) + bias->at(index / y.inner % y.length) : product(index);
  };
}

}  // namespace exactq::oracle
