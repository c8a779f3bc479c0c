#include "oracle/filters/dot_products.hpp"

#include "oracle/filters/widest_vectors.hpp"

namespace exactq::oracle {
namespace {

// A block of sums small enough to stay in vector registers.
template <int kRows, int kColumns, class Element, class Sum>
[[gnu::always_inline]] inline void block(const DotProducts<Element, Sum>& p, int64_t row,
                                         int64_t column) {
  const Element* left = p.left + row * p.depth;
  const Element* right = p.right + column * p.depth;
  Sum sums[kRows][kColumns] = {};
  for (int64_t k = 0; k < p.depth; ++k) {
    for (int r = 0; r < kRows; ++r) {
      for (int c = 0; c < kColumns; ++c)
        sums[r][c] += left[r * p.depth + k] * right[c * p.depth + k];
    }
  }
  for (int r = 0; r < kRows; ++r) {
    for (int c = 0; c < kColumns; ++c) p.sums[(row + r) * p.stride + column + c] = sums[r][c];
  }
}

template <int kRows, class Products>
[[gnu::always_inline]] inline void strip(const Products& p, int64_t row) {
  int64_t column = 0;
  for (; column + 4 <= p.columns; column += 4) block<kRows, 4>(p, row, column);
  for (; column < p.columns; ++column) block<kRows, 1>(p, row, column);
}

template <class Products>
[[gnu::always_inline]] inline void all_strips(const Products& p) {
  int64_t row = 0;
  for (; row + 4 <= p.rows; row += 4) strip<4>(p, row);
  for (; row < p.rows; ++row) strip<1>(p, row);
}

EXACTQ_ON_WIDEST_VECTORS void on_integers(const DotProducts<int16_t, int32_t>& p) { all_strips(p); }
EXACTQ_ON_WIDEST_VECTORS void on_doubles(const DotProducts<double, double>& p) { all_strips(p); }

}  // namespace

void compute(const DotProducts<int16_t, int32_t>& products) { on_integers(products); }
void compute(const DotProducts<double, double>& products) { on_doubles(products); }

}  // namespace exactq::oracle
