// The maximum, sum or average of a window, or the place of its first maximum. Pads are never the
// maximum. ONNX is silent on a window of pads alone: its maximum is -inf and has no place.
#pragma once

#include <vector>

#include "oracle/indexing/windows.hpp"
#include "oracle/ops/reduce.hpp"
#include "oracle/ops/top_k.hpp"

namespace exactq::oracle {

inline int64_t column_major(int64_t position, std::span<const int64_t> sizes) {
  int64_t result = 0;
  for (size_t axis = sizes.size(); axis-- > 0; position /= sizes[axis]) {
    result = result * sizes[axis] + position % sizes[axis];
  }
  return result;
}

template <class Number>
Number index_of_maximum(const Site& site, Source<Number>& x, auto window) {
  std::vector<int64_t> indices;
  std::vector<Number> values;
  window([&](int64_t index) {
    indices.push_back(index);
    values.push_back(x.at(index));
  });
  if (values.empty()) site.has_no_meaning("a window holds only padding");
  const std::vector<int64_t> best = best_positions(values, {});
  if (best.empty()) return Number::unknown();

  int64_t index = indices[best[0]];
  if (site.as<op::Pool>()->kind == op::Pool::MaxIndexColumnMajor) {
    const int64_t position = index % element_count(spatial(site.shape(0)));
    index += column_major(position, spatial(site.shape(0))) - position;
  }
  return Number::of_integer(index, true);
}

template <class Number>
auto formula(const op::Pool& op, const Operands<Number>& in) {
  const auto input = spatial(in.site.shape(0));
  const auto output = spatial(in.site.output().shape);
  return [kind = op.kind, site = in.site, source = in[0], x = Reducer<Number>(in),
          windows = Windows(op.window, input, output), input_plane = element_count(input),
          output_plane = element_count(output)](int64_t index) {
    const int64_t start = index / output_plane * input_plane;
    const int64_t position = index % output_plane;
    int64_t count = 0;
    const auto window = [&](auto visit) {
      windows.for_each_tap(position, [&](int64_t, int64_t offset) {
        visit(start + offset);
        ++count;
      });
    };
    if (kind == op::Pool::Max) return x.maximum(window);
    if (kind == op::Pool::MaxIndex || kind == op::Pool::MaxIndexColumnMajor) {
      return index_of_maximum(site, *source, window);
    }
    const Number sum = x.sum(window);
    if (kind == op::Pool::Sum) return sum;
    return divided(sum, kind == op::Pool::Average ? count : windows.padded_taps(position));
  };
}

}  // namespace exactq::oracle
