#pragma once

#include <map>
#include <optional>
#include <set>
#include <string>
#include <string_view>
#include <vector>

#include "graph/model.hpp"

namespace exactq {

// The name of a symbolic size of an input. One that has none is called after its place, as in x[2].
// Nothing if the size is fixed.
std::optional<std::string> size_name(const Port& port, size_t axis);

}  // namespace exactq

namespace exactq::sizes {

// A number as a function of the symbolic sizes: a constant times powers of unknowns. An unknown is
// a symbol, or anything worked out from symbols that is no such product. The constant is implied by
// the value, so two that compare equal are equal at every size.
struct Size {
  int64_t value = 0;             // At the graph's sizes.
  std::map<size_t, int> powers;  // By a hash of how the unknown came about.
  bool may_be_negative = false;

  bool varies() const { return !powers.empty(); }
  bool operator==(const Size&) const = default;
};
using SizeList = std::vector<Size>;

bool any_varies(const SizeList& sizes);
SizeList fixed(const Shape& shape);

Size unknown(std::string_view name, int64_t value);
// The function called `how` of these operands, which comes to `value` here.
Size derived(std::string_view how, const SizeList& operands, int64_t value);
Size product(const SizeList& factors);
// For an `a` that is a multiple of `b` at every size.
Size quotient(const Size& a, const Size& b);
// NumPy's rule, in which a size that varies may be 1.
SizeList broadcast(SizeList a, SizeList b);

// The unknowns for which a model accepts only one value.
class Pins {
 public:
  // Notes that the model refuses sizes at which the two differ.
  void require_equal(const Size& a, const Size& b);
  void apply(SizeList& sizes) const;
  size_t count() const { return pinned_.size(); }

 private:
  std::set<size_t> pinned_;
};

}  // namespace exactq::sizes
