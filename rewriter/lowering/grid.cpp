#include "rewriter/lowering/grid.hpp"

#include <algorithm>

namespace exactq::rewriter {
namespace {

BigInt round_ties_to_even(const Rational& value) {
  BigInt quotient;
  BigInt remainder;
  mpz_fdiv_qr(quotient.get_mpz_t(), remainder.get_mpz_t(), value.get_num_mpz_t(),
              value.get_den_mpz_t());
  const int against_half = cmp(2 * remainder, value.get_den());
  if (against_half > 0 || (against_half == 0 && mpz_odd_p(quotient.get_mpz_t()) != 0)) ++quotient;
  return quotient;
}

// Rounding is monotone, so a bound on the value is a bound on the code; a negative factor turns it.
Grid bounded(const Grid& grid, const Field& bound, bool is_lower) {
  const auto tighten = [&](GridChannel channel, const Rational& limit) {
    const int64_t code = channel.code_of(limit);
    (is_lower == (channel.factor > 0) ? channel.clamp.low : channel.clamp.high) = code;
    return channel;
  };
  return map_fields<GridChannel>(tighten, grid, bound);
}

template <class T>
Array<T> spread(Array<T> parameter, const Shape& data, op::Granularity granularity) {
  if (granularity.axis == op::Granularity::kPerTensor) return parameter;
  if (granularity.block_size == 0) {
    parameter.shape.resize(data.size() - granularity.axis, 1);
    return compacted(std::move(parameter));
  }
  parameter = compacted(std::move(parameter));
  Shape shape = with_rank(parameter.shape, data.size());
  const auto [outer, blocks, inner] = split_at(shape, granularity.axis);
  if (blocks == 1) return parameter;
  shape[granularity.axis] = data[granularity.axis];
  std::vector<T> values;
  for (int64_t row = 0; row < outer; ++row) {
    for (int64_t i = 0; i < shape[granularity.axis]; ++i) {
      const auto block =
          parameter.values.begin() + (row * blocks + i / granularity.block_size) * inner;
      values.insert(values.end(), block, block + inner);
    }
  }
  return {std::move(shape), std::move(values)};
}

}  // namespace

int64_t GridChannel::code_of(const Rational& value) const {
  const BigInt code = round_ties_to_even(factor * value) + zero_point;
  return code < clamp.low ? clamp.low : code > clamp.high ? clamp.high : code.get_si();
}

Grid bounded_below(const Grid& grid, const Field& bound) { return bounded(grid, bound, true); }
Grid bounded_above(const Grid& grid, const Field& bound) { return bounded(grid, bound, false); }

Range range_of_codes(const Grid& grid) {
  Range range = grid.values.front().clamp;
  for (const GridChannel& channel : grid.values) range = hull(range, channel.clamp);
  return range;
}

Array<double> scales_of(const Lowering& lowering, const Node& node, op::Granularity granularity) {
  const Tensor& scale = *lowering.known(node.inputs[1]);
  return spread(Array<double>(scale.shape(), scale.reals()), lowering.shape(node.output),
                granularity);
}

Array<int64_t> zero_points_of(const Lowering& lowering, const Node& node,
                              op::Granularity granularity) {
  const Tensor& zero_point = *lowering.known(node.inputs[2]);
  return spread(Array<int64_t>(zero_point.shape(), zero_point.integers()),
                lowering.shape(node.output), granularity);
}

}  // namespace exactq::rewriter
