#pragma once

#include <optional>

#include "engine/general/chunks.hpp"

// Whole tensors of intervals, and the operators on them that are not elementwise. Each gives
// nothing if some element may have no meaning.
namespace exactq::engine::general {

// Each exact value lies between its two ends, which are one operand if they are known to be equal.
using Enclosure = real::Bounds<Operand>;

inline bool is_exact(const Enclosure& x) {
  return x.low.codes.bytes().data() == x.high.codes.bytes().data();
}

// Nothing if an element is NaN, or an integer that no double holds.
std::optional<Enclosure> enclose(const Operand& exact, const real::Kernels& kernels);

// The two doubles around each number, which are equal if it is one.
Enclosure enclose(const Array<Rational>& numbers);

Enclosure allocate_enclosure(const Shape& shape, const Resources& resources);
WideTensor allocate_wide(const Shape& shape, const Resources& resources);
real::WideBuffer wide_buffer(WideTensor& x, int64_t first);
void copy_wide(const real::WideValues& from, real::WideBuffer to, int64_t count);

// For a function(Operand) -> Operand whose results can only grow with its operand's elements.
template <class Monotone>
Enclosure on_both_ends(const Enclosure& x, Monotone function) {
  const Operand low = function(x.low);
  return {low, is_exact(x) ? low : function(x.high)};
}

Enclosure enclose_move(const op::Move& op, const Enclosure& x, const Enclosure& fill,
                       const Shape& shape, const real::Kernels& kernels);
Enclosure enclose_concat(const op::Concat& op, const std::vector<Enclosure>& parts,
                         const Shape& shape, const real::Kernels& kernels);
std::optional<Enclosure> enclose_gather(const op::Gather& op, const Enclosure& x,
                                        const Operand& indices, const Shape& shape,
                                        const real::Kernels& kernels);

// `kind` is Sum, Min or Max.
std::optional<Enclosure> enclose_reduce(real::Fold kind, const Enclosure& x,
                                        const std::vector<int>& axes, const real::Kernels& kernels);
std::optional<Enclosure> enclose_pool(real::Fold kind, const Enclosure& x, const op::Window& window,
                                      const Shape& shape, const real::Kernels& kernels);

// `op` is a MatMul or a Conv. Nothing also if an element is infinite or nearly so.
std::optional<Enclosure> enclose_product(const Operator& op, const Enclosure& a, const Enclosure& b,
                                         const Shape& shape, const real::Kernels& kernels);

// One chunk of Pow. False also for an infinite operand, and for 0 to a negative power.
bool enclose_power(real::Intervals base, real::Intervals exponent, real::IntervalBuffer out,
                   int64_t count);

}  // namespace exactq::engine::general
