#include "graph/tensor.hpp"

#include <cassert>
#include <cstring>

#include "graph/memory.hpp"

namespace exactq {
namespace {

bool is_narrow_float(DataType type) { return is_float(type) && bit_width(type) < 32; }

template <class Number>
Number load(const Tensor& tensor, int64_t index) {
  return with_storage_type(
      tensor.type(), [&]<class T>(T) { return static_cast<Number>(tensor.elements<T>()[index]); });
}

template <class Number>
void store(Tensor& tensor, int64_t index, Number value) {
  with_storage_type(tensor.type(),
                    [&]<class T>(T) { tensor.elements<T>()[index] = static_cast<T>(value); });
}

template <class Number>
std::vector<Number> load_all(const Tensor& tensor) {
  return with_storage_type(tensor.type(), [&]<class T>(T) {
    return std::vector<Number>(tensor.elements<T>().begin(), tensor.elements<T>().end());
  });
}

}  // namespace

Tensor::Tensor(DataType type, Shape shape)
    : type_(type),
      shape_(std::move(shape)),
      size_(element_count(shape_)),
      storage_(allocate_bytes(byte_count())) {}

Tensor::Tensor(DataType type, Shape shape, std::shared_ptr<std::byte[]> storage)
    : type_(type),
      shape_(std::move(shape)),
      size_(element_count(shape_)),
      storage_(std::move(storage)) {}

Tensor Tensor::zeros(DataType type, Shape shape) {
  Tensor tensor(type, std::move(shape));
  std::ranges::fill(tensor.bytes(), std::byte{0});
  return tensor;
}

Tensor Tensor::of_integers(DataType type, Shape shape, const std::vector<int64_t>& values) {
  Tensor tensor(type, std::move(shape));
  assert(is_integer(type) && tensor.size() == std::ssize(values));
  with_storage_type(type, [&]<class T>(T) {
    std::ranges::transform(values, tensor.elements<T>().begin(),
                           [](int64_t value) { return static_cast<T>(value); });
  });
  return tensor;
}

Tensor Tensor::of_reals(DataType type, Shape shape, const std::vector<double>& values) {
  Tensor tensor(type, std::move(shape));
  assert(tensor.size() == std::ssize(values));
  for (int64_t i = 0; i < tensor.size(); ++i) tensor.set_real(i, values[i]);
  return tensor;
}

int64_t Tensor::integer_at(int64_t index) const { return load<int64_t>(*this, index); }
void Tensor::set_integer(int64_t index, int64_t value) { store(*this, index, value); }
std::vector<int64_t> Tensor::integers() const { return load_all<int64_t>(*this); }

double Tensor::real_at(int64_t index) const {
  if (is_narrow_float(type_)) return decode_narrow_float(type_, load<uint16_t>(*this, index));
  return load<double>(*this, index);
}

void Tensor::set_real(int64_t index, double value) {
  if (is_narrow_float(type_)) {
    store(*this, index, encode_narrow_float(type_, value));
  } else {
    store(*this, index, value);
  }
}

std::vector<double> Tensor::reals() const {
  if (!is_narrow_float(type_)) return load_all<double>(*this);
  std::vector<double> values(size_);
  for (int64_t i = 0; i < size_; ++i) values[i] = real_at(i);
  return values;
}

Tensor Tensor::clone() const {
  Tensor copy(type_, shape_);
  std::ranges::copy(bytes(), copy.bytes().begin());
  return copy;
}

bool Tensor::operator==(const Tensor& other) const {
  if (type_ != other.type_ || shape_ != other.shape_ || size_ != other.size_) return false;
  return storage_ == other.storage_ || size_ == 0 ||
         std::memcmp(storage_.get(), other.storage_.get(), byte_count()) == 0;
}

}  // namespace exactq
