#pragma once

#include <span>

#include "oracle/indexing/index_map.hpp"
#include "oracle/numbers/derived.hpp"
#include "oracle/site.hpp"
#include "oracle/source.hpp"

// Each file in this folder overloads formula(op, operands). It returns a function from the
// row-major index of an output element to that element's value, before any rounding to a stored
// type. Number is Interval, Ball or Exact.
namespace exactq::oracle {

class DenseProduct;

// An operand, read by the indices of the output.
template <class Number>
struct Broadcast {
  Source<Number>* source;
  IndexMap map;

  Number operator()(int64_t index) const { return source->at(map(index)); }
};

template <class Number>
struct Operands {
  Site site;
  std::span<Source<Number>* const> sources;  // One for each input, during formula() alone.
  bool filtered;                             // Whether sums may be taken over integer codes.
  const DenseProduct* dense_product;         // Null unless the whole output is being computed.

  Source<Number>* operator[](int k) const { return sources[k]; }
  Source<Number>* optional(int k) const { return k < site.input_count() ? sources[k] : nullptr; }
  Broadcast<Number> broadcast(int k) const {
    return {sources[k], IndexMap::broadcast(site.shape(k), site.output().shape)};
  }
};

}  // namespace exactq::oracle
