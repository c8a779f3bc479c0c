#include "graph/packing.hpp"

#include <bit>

#include "graph/error.hpp"

namespace exactq {
namespace {

static_assert(std::endian::native == std::endian::little, "Tensors share the files' byte order.");

Tensor unpack(DataType type, Shape shape, const std::byte* bytes) {
  Tensor tensor(type, std::move(shape));
  const int bits = bit_width(type);
  const int sign = is_integer(type) && is_signed(type) ? 1 << (bits - 1) : 0;
  int64_t position = 0;
  for (uint8_t& element : tensor.elements<uint8_t>()) {
    const int field = static_cast<uint8_t>(bytes[position / 8]) >> position % 8 & ((1 << bits) - 1);
    element = static_cast<uint8_t>((field ^ sign) - sign);
    position += bits;
  }
  return tensor;
}

}  // namespace

bool is_packed(DataType type) { return type != DataType::Bool && bit_width(type) < 8; }

int64_t raw_size(DataType type, int64_t count) {
  return is_packed(type) ? (count * bit_width(type) + 7) / 8 : count * element_size(type);
}

void check_raw_size(DataType type, const Shape& shape, int64_t size) {
  const int64_t needed = raw_size(type, element_count(shape));
  if (size == needed) return;
  throw BadInput("is {} than its shape: it has {} bytes of data, but {} {} needs {}",
                 size < needed ? "shorter" : "longer", size, name_of(type), to_string(shape),
                 needed);
}

Tensor from_raw(DataType type, Shape shape, std::shared_ptr<std::byte[]> bytes) {
  if (is_packed(type)) return unpack(type, std::move(shape), bytes.get());
  Tensor tensor(type, std::move(shape), std::move(bytes));
  if (type == DataType::Bool) {
    for (uint8_t& truth : tensor.elements<uint8_t>()) truth = truth != 0 ? 1 : 0;
  }
  return tensor;
}

Tensor from_raw(DataType type, Shape shape, std::string bytes) {
  const auto owner = std::make_shared<std::string>(std::move(bytes));
  return from_raw(type, std::move(shape),
                  std::shared_ptr<std::byte[]>(owner, reinterpret_cast<std::byte*>(owner->data())));
}

std::string_view characters_of(const Tensor& tensor) {
  return {reinterpret_cast<const char*>(tensor.bytes().data()), tensor.bytes().size()};
}

std::string to_raw(const Tensor& tensor) {
  if (!is_packed(tensor.type())) return std::string(characters_of(tensor));
  std::string bytes(raw_size(tensor.type(), tensor.size()), '\0');
  const int bits = bit_width(tensor.type());
  int64_t position = 0;
  for (const uint8_t element : tensor.elements<uint8_t>()) {
    bytes[position / 8] |= static_cast<char>((element & ((1 << bits) - 1)) << position % 8);
    position += bits;
  }
  return bytes;
}

}  // namespace exactq
