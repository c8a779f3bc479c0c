#pragma once

#include "engine/lookup.hpp"

namespace exactq::engine {

// Tells whether a Table's operands meet one of its entries that have no meaning.
class Guard {
 public:
  Guard(Workspace& workspace, const Shape& shape, const Tensor& meaningless,
        const std::vector<Range>& operand_ranges);

  bool is_met(Workspace& workspace, std::span<const View> operands) const;

 private:
  Lookup flags_;
  // Of a second operand's values that have no meaning with some first. A divisor mostly has none,
  // and one operand is much quicker to look up than two.
  std::optional<Lookup> suspects_;
};

}  // namespace exactq::engine
