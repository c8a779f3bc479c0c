#include "rewriter/lowering/form.hpp"

#include <algorithm>

namespace exactq::rewriter {

std::vector<Slot> Form::slots() const {
  std::vector<Slot> result;
  for (const Term& term : terms) result.push_back(term.slot);
  return result;
}

op::Affine Form::coefficients() const {
  op::Affine result{{}, offset.copy()};
  for (const Term& term : terms) result.scales.push_back(term.scale.copy());
  return result;
}

Form operator+(Form a, const Form& b) {
  constexpr size_t kMostTerms = 64;
  for (const Term& term : b.terms) {
    const auto same = std::ranges::find(a.terms, term.slot, &Term::slot);
    if (same == a.terms.end()) {
      a.terms.push_back(term);
    } else {
      same->scale = same->scale + term.scale;
    }
  }
  if (a.terms.size() > kMostTerms) throw Outgrown{};
  if (!is_everywhere(b.offset, 0)) a.offset = a.offset + b.offset;
  return a;
}

Form operator*(Form form, const Field& factor) {
  if (is_everywhere(factor, 1)) return form;
  for (Term& term : form.terms) term.scale = term.scale * factor;
  if (!is_everywhere(form.offset, 0)) form.offset = form.offset * factor;
  return form;
}

}  // namespace exactq::rewriter
