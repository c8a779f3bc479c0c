#pragma once

#include <vector>

#include "graph/layouts.hpp"
#include "rewriter/lowering/builder.hpp"

// Other ways to write a form, so that an operator can work on its integers alone. Scales that vary
// along the operator's `axes` are moved into the integers, and only a common unit stays outside.
namespace exactq::rewriter {

Field reciprocal(const Field& nonzero);

// Whether uniform_terms() has to make new integers.
bool needs_factoring(const Form& form, const std::vector<int>& axes, size_t rank);

// The form with no offset, and terms whose slots have all of `shape` and whose scales are the same
// along `axes`. New integers are cut into as many terms as it takes to stay within `magnitude`.
Form uniform_terms(PlanBuilder& steps, const Form& form, const Shape& shape,
                   const std::vector<int>& axes, int64_t magnitude);

// As uniform_terms(), but an offset that is the same along `axes` stays an offset.
Form uniform_form(PlanBuilder& steps, Form form, const Shape& shape, const std::vector<int>& axes,
                  int64_t magnitude);

// One term with a positive scale and no offset, so that its integers order as the values do along
// `axes`.
Form ordered_term(PlanBuilder& steps, const Form& form, const Shape& shape,
                  const std::vector<int>& axes);

// As ordered_term(), but an offset that is the same along `axes` stays an offset.
Form ordered_form(PlanBuilder& steps, Form form, const Shape& shape, const std::vector<int>& axes);

}  // namespace exactq::rewriter
