#pragma once

#include <functional>
#include <map>
#include <string>
#include <vector>

#include "graph/layouts.hpp"
#include "graph/tensor.hpp"
#include "rewriter/plan/plan.hpp"

// The prover's own algebra. It is plain where the rewriter's is quick, and shares no code with it.
namespace exactq::prover {

using plan::Slot;
using Exacts = Array<Rational>;

// Thrown where a step of the proof does not go through.
struct Unproved {
  std::string reason;
};
inline void require(bool holds, const char* otherwise) {
  if (!holds) throw Unproved{otherwise};
}

// constant + the sum of coefficient * slot, with every part broadcast.
struct Sum {
  std::vector<std::pair<Slot, Exacts>> terms;  // Each on a slot of its own.
  Exacts constant;

  static Sum of(Slot slot) { return {{{slot, Exacts(1)}}, {}}; }
  static Sum of(const std::vector<Slot>& slots, const op::Affine& affine);
  static Sum fixed(Exacts value) { return {{}, std::move(value)}; }

  void add(Slot slot, const Exacts& coefficient);
};

inline Sum number(Rational value) { return Sum::fixed(Exacts(std::move(value))); }

Sum operator+(Sum a, const Sum& b);
Sum operator*(Sum sum, const Exacts& factor);
inline Sum operator-(Sum a, Sum b) { return std::move(a) + std::move(b) * Exacts(-1); }

Exacts operator+(const Exacts& a, const Exacts& b);
Exacts operator*(const Exacts& a, const Exacts& b);
Exacts inverse(const Exacts& nonzero);
bool is_all(const Exacts& values, int number);
bool is_positive(const Exacts& values);
bool is_whole(const Exacts& values);
bool fits(const Shape& part, const Shape& whole);

// The same values with size 1 on each axis along which they do not vary.
Exacts compacted(Exacts values);

// The same values with size 1 on each of `axes`. They must not vary along those.
Exacts constant_along(const Exacts& values, const std::vector<int>& axes, size_t rank);

// The array that has choices[choose(i)] at each element i of `shape`, without its idle axes.
Exacts chosen(const std::vector<Rational>& choices, const Shape& shape,
              const std::function<int64_t(int64_t)>& choose);

// The values must be finite.
Exacts exact_values(const Tensor& tensor);

}  // namespace exactq::prover
