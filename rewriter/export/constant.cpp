#include "rewriter/export/constant.hpp"

#include <algorithm>

namespace exactq::exporter {
namespace {

// In tiles that stay in the cache, even if the rows are a power of two apart.
template <class T>
void transpose(const T* from, int64_t rows, int64_t columns, T* to) {
  constexpr int64_t kTile = 8;
  for (int64_t first = 0; first < rows; first += kTile) {
    const int64_t end = std::min(first + kTile, rows);
    for (int64_t column = 0; column < columns; ++column) {
      for (int64_t row = first; row < end; ++row)
        to[column * rows + row] = from[row * columns + column];
    }
  }
}

}  // namespace

Range Constant::range() const {
  if (elements.size() == 0) return {};
  return with_storage_type(elements.type(), [&]<class T>(T) {
    T low = elements.elements<T>()[0];
    T high = low;
    for (const T element : elements.elements<T>()) {
      low = std::min(low, element);
      high = std::max(high, element);
    }
    return Range{static_cast<int64_t>(low) + shift, static_cast<int64_t>(high) + shift};
  });
}

Array<int64_t> Constant::array() const {
  std::vector<int64_t> integers = elements.integers();
  for (int64_t& integer : integers) integer += shift;
  return {elements.shape(), std::move(integers)};
}

Tensor Constant::tensor(DataType type, int64_t amount) const {
  if (element_size(type) != 1 || element_size(elements.type()) != 1) {
    return Tensor::of_integers(type, elements.shape(),
                               Constant{elements, shift - amount}.array().values);
  }
  Tensor result(type, elements.shape());
  std::ranges::transform(elements.elements<uint8_t>(), result.elements<uint8_t>().begin(),
                         [change = static_cast<uint8_t>(shift - amount)](uint8_t byte) {
                           return static_cast<uint8_t>(byte + change);
                         });
  return result;
}

Constant Constant::transposed() const {
  const Shape& shape = elements.shape();
  Tensor result(elements.type(), {shape[1], shape[0]});
  with_storage_type(elements.type(), [&]<class T>(T) {
    transpose(elements.elements<T>().data(), shape[0], shape[1], result.elements<T>().data());
  });
  return {result, shift};
}

}  // namespace exactq::exporter
