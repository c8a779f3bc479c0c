#pragma once

#include "kernels/real/wide.hpp"

// A whole normalization of one row of Wide numbers. Only its sums keep a running error bound. The
// other roundings are bounded once for the row, by w, which is at least the magnitude of any tail
// of d, of what that tail is made of, and of u times any head of d. u is 2^-53.
namespace exactq::kernels::real {

template <class V>
EXACTQ_INLINE Wide<V> in_all_lanes(Wide<double> x) {
  return {V(x.head), V(x.tail), V(x.radius)};
}

// Holds x, and then d.
template <class V>
struct HeldRow {
  WideBuffer parts;
  int64_t length;

  EXACTQ_INLINE Wide<V> operator[](int64_t at) const {
    return {load<V>(parts.head + at), load<V>(parts.tail + at), load<V>(parts.radius + at)};
  }
  EXACTQ_INLINE void set(int64_t at, Wide<V> x) const { store_wide(x, parts, at, kLanes<V>); }
};

// Sets x, and returns its sum. `largest` gets the largest magnitude of a head and of a tail.
template <class V>
EXACTQ_INLINE Wide<V> add_operands(const WideNormalization& task, HeldRow<V> row,
                                   Wide<V>& largest) {
  Wide<V> spare[2];
  const WideStream<V> first(task.first, spare[0]);
  const WideStream<V> second(task.second, spare[1]);
  Wide<V> total = exactly(V(0));
  V heads(0);
  V tails(0);
  for_each_vector<V>(row.length, [&](int64_t at, int64_t lanes) EXACTQ_INLINE_LAMBDA {
    const Wide<V> x = plus(first(at, lanes), second(at, lanes));
    row.set(at, x);
    heads = max(heads, abs(x.head));
    tails = max(tails, abs(x.tail));
    total = plus(total, first_lanes(x, lanes));
  });
  largest = {V(largest_lane(heads)), V(largest_lane(tails))};
  return plus_across_lanes(total);
}

// Sets d, and returns the sum of its squares. Each radius of d grows by 32 u w.
// (1) The two roundings of its tail take 2 u w of that.
// (2) The square of head + tail is head^2, its residual, and tail * (2 head + tail). Rounding
//     those is off by at most 3 u w (2 |head| + w), which 3 u w more on the radius covers.
// (3) A radius r adds at most (2 |head| + 2 w + r) r to the square.
template <class V>
EXACTQ_INLINE Wide<V> center_row(HeldRow<V> row, Wide<V> mean, V w) {
  const V added = multiply_add(w, V(0x1p-48), mean.radius);
  Wide<V> total = exactly(V(0));
  for_each_vector<V>(row.length, [&](int64_t at, int64_t lanes) EXACTQ_INLINE_LAMBDA {
    const Wide<V> x = row[at];
    Wide<V> d = gathered<V>({x.head, -mean.head, x.radius + added});
    d.tail += x.tail - mean.tail;
    row.set(at, d);
    const V head = d.head * d.head;
    const V tail = fused(d.tail, fused(V(2), d.head, d.tail), fused(d.head, d.head, -head));
    const V radius = fused(V(2), abs(d.head) + w, d.radius) * d.radius;
    total = plus(total, first_lanes<V>({head, tail, radius}, lanes));
  });
  return plus_across_lanes(total);
}

// With q the head of the gathered inverse root, whose tail is at most u q:
// (1) z = d * inverse leaves out the product of the tails, and rounds twice: 6.1 u w q in all. Its
//     tail is at most 3.1 w q.
// (2) Multiplying by the gain g rounds once, by 4.2 u w q |g|. Adding the bias b rounds once, by
//     5.3 u w q |g| + 1.1 u^2 |b|.
// (3) The 30 u w that are left in the radius of d cover all but the last of those.
template <class V>
EXACTQ_INLINE void scale_row(const WideNormalization& task, HeldRow<V> row, Wide<V> inverse, V w,
                             V underflow) {
  const WideBuffer out = task.out;
  V spare[2];
  const Stream<V> gains = stream_of(task.gain, spare[0]);
  const Stream<V> biases = stream_of(task.bias, spare[1]);
  const V size = size_of(inverse) * V(kRadiusGrowth);
  const V doubt = inverse.radius * V(kRadiusGrowth);
  const V least = multiply_add(w, doubt, underflow * (V(1) + size));
  for_each_vector<V>(row.length, [&](int64_t at, int64_t lanes) EXACTQ_INLINE_LAMBDA {
    const Wide<V> d = row[at];
    const V gain = gains(at, lanes);
    const V bias = biases(at, lanes);
    const V z = d.head * inverse.head;
    const V z_tail =
        fused(d.head, inverse.tail, fused(d.tail, inverse.head, fused(d.head, inverse.head, -z)));
    const V z_radius = multiply_add(d.radius, size, multiply_add(abs(d.head), doubt, least));
    const V scaled = z * gain;
    Wide<V> y =
        gathered<V>({scaled, bias, multiply_add(z_radius, abs(gain), abs(bias) * V(0x1p-105))});
    y.tail += fused(z_tail, gain, fused(z, gain, -scaled));
    store_wide(y, out, at, lanes);
  });
}

template <class V>
void normalize_wide(const WideNormalization& task) {
  const int64_t pitch = round_up_to_lanes<V>(task.length);
  const HeldRow<V> row{{task.scratch, task.scratch + pitch, task.scratch + 2 * pitch}, task.length};
  Wide<V> largest;
  const Wide<V> sum = add_operands(task, row, largest);
  const Wide<V> mean = gathered(times(sum, in_all_lanes<V>(task.mean_factor)));
  const V heads = largest.head + abs(mean.head);
  const V tails = largest.tail + abs(mean.tail);
  const V w = multiply_add(heads, V(0x1p-53), tails) * V(1.01);
  // Nothing underflows in a row of exact zeros. Gains are too large to make this allowance do so.
  const V underflow = choose(heads + tails + sum.radius == V(0), V(0), V(kProductUnderflow));

  Wide<V> squares = center_row(row, mean, w);
  squares.radius += underflow;
  const Wide<V> variance =
      plus(times(squares, in_all_lanes<V>(task.variance_factor)), in_all_lanes<V>(task.epsilon));
  scale_row(task, row, gathered(inverse_root_of(gathered(variance))), w, underflow);
}

}  // namespace exactq::kernels::real
