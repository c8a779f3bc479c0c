#include "graph/io/npy.hpp"

#include <algorithm>
#include <array>
#include <charconv>
#include <cstring>

#include "graph/error.hpp"
#include "graph/io/formats.hpp"
#include "graph/io/output_file.hpp"
#include "graph/limits.hpp"
#include "graph/memory.hpp"
#include "graph/packing.hpp"

namespace exactq::io {
namespace {

constexpr size_t kNpyHeaderLengthAt = 8;
constexpr size_t kNpyAlignment = 64;
constexpr uint32_t kLongestNpyHeader = 1 << 16;

struct NumpyType {
  std::string_view code;
  DataType type;
};
constexpr std::array<NumpyType, 12> kNumpyTypes{{
    {"b1", DataType::Bool},
    {"i1", DataType::Int8},
    {"i2", DataType::Int16},
    {"i4", DataType::Int32},
    {"i8", DataType::Int64},
    {"u1", DataType::UInt8},
    {"u2", DataType::UInt16},
    {"u4", DataType::UInt32},
    {"u8", DataType::UInt64},
    {"f2", DataType::Float16},
    {"f4", DataType::Float32},
    {"f8", DataType::Float64},
}};

std::string_view without_leading(std::string_view text, std::string_view characters) {
  return text.substr(std::min(text.size(), text.find_first_not_of(characters)));
}

// Reads up to the data, takes that much from `size`, and returns the header, a Python dictionary.
std::string read_header(int64_t& size, const ReadNext& read) {
  const auto take = [&](size_t count) {
    if (std::cmp_less(size, count)) throw BadInput("is truncated");
    std::string bytes(count, '\0');
    read(std::as_writable_bytes(std::span(bytes)));
    size -= std::ssize(bytes);
    return bytes;
  };
  if (take(kNpyMagic.size()) != kNpyMagic) throw BadInput("is not a .npy file");
  const int version = static_cast<uint8_t>(take(2)[0]);
  if (version < 1 || version > 3) throw BadInput("has the unknown .npy version {}", version);
  const std::string field = take(version == 1 ? sizeof(uint16_t) : sizeof(uint32_t));
  uint32_t length = 0;
  std::memcpy(&length, field.data(), field.size());
  if (length > kLongestNpyHeader)
    throw BadInput("its header is past the limit of {} bytes", kLongestNpyHeader);
  return take(length);
}

// The header from the value of `key` on.
std::string_view header_entry(std::string_view header, std::string_view key) {
  const size_t colon = header.find(':', header.find(key));
  if (colon == std::string_view::npos) throw BadInput("its header lacks '{}'", key);
  return without_leading(header.substr(colon + 1), " '\"");
}

DataType parse_numpy_type(std::string_view entry) {
  const std::string_view description = entry.substr(0, entry.find_first_of("'\""));
  const auto found =
      std::ranges::find(kNumpyTypes, without_leading(description, "<>|="), &NumpyType::code);
  if (found == kNumpyTypes.end())
    throw ForeignType("has the NumPy type '{}', which is no plain integer, float or bool",
                      description);
  return found->type;
}

Shape parse_numpy_shape(std::string_view entry) {
  Shape shape;
  // Python 2 wrote an L after a long integer.
  while (!(entry = without_leading(entry, "(, L")).starts_with(')')) {
    const auto [end, error] =
        std::from_chars(entry.data(), entry.data() + entry.size(), shape.emplace_back());
    if (error != std::errc()) throw BadInput("its header has a bad shape");
    entry.remove_prefix(end - entry.data());
  }
  limits::check_shape(shape);
  return shape;
}

void swap_byte_order(Tensor& tensor) {
  const int width = element_size(tensor.type());
  for (auto element = tensor.bytes().begin(); element != tensor.bytes().end(); element += width)
    std::reverse(element, element + width);
}

// `source` has the shape of the result, but its elements are in column-major order.
Tensor from_column_major(const Tensor& source) {
  const Shape& shape = source.shape();
  const Shape strides = row_major_strides(shape);
  Tensor result(source.type(), shape);
  with_storage_type(source.type(), [&]<class T>(T) {
    Shape position(shape.size());
    int64_t target = 0;
    for (const T& element : source.elements<T>()) {
      std::memcpy(&result.elements<T>()[target], &element, sizeof(T));
      for (size_t axis = 0; axis < shape.size(); ++axis) {
        target += strides[axis];
        if (++position[axis] < shape[axis]) break;
        target -= std::exchange(position[axis], 0) * strides[axis];
      }
    }
  });
  return result;
}

Tensor widened_for_numpy(const Tensor& tensor) {
  if (is_float(tensor.type())) {
    return Tensor::of_reals(DataType::Float32, tensor.shape(), tensor.reals());
  }
  return Tensor::of_integers(is_signed(tensor.type()) ? DataType::Int8 : DataType::UInt8,
                             tensor.shape(), tensor.integers());
}

}  // namespace

Tensor read_npy(int64_t size, const ReadNext& read) {
  const std::string header = read_header(size, read);
  const std::string_view description = header_entry(header, "descr");
  const DataType type = parse_numpy_type(description);
  Shape shape = parse_numpy_shape(header_entry(header, "shape"));
  check_raw_size(type, shape, size);
  const bool is_column_major = header_entry(header, "fortran_order").starts_with("True");
  check_memory_for(size);
  std::shared_ptr<std::byte[]> bytes = allocate_bytes(size);
  read({bytes.get(), static_cast<size_t>(size)});
  Tensor tensor = from_raw(type, std::move(shape), std::move(bytes));
  if (description.starts_with('>')) swap_byte_order(tensor);
  return is_column_major ? from_column_major(tensor) : tensor;
}

void write_npy(const Tensor& tensor, const std::filesystem::path& path) {
  const auto type = std::ranges::find(kNumpyTypes, tensor.type(), &NumpyType::type);
  if (type == kNumpyTypes.end()) return write_npy(widened_for_numpy(tensor), path);

  std::string sizes;
  for (const int64_t size : tensor.shape()) sizes += fmt::format("{},", size);
  std::string header = fmt::format("{{'descr': '{}{}', 'fortran_order': False, 'shape': ({}), }}",
                                   element_size(type->type) == 1 ? '|' : '<', type->code, sizes);
  const size_t used = kNpyHeaderLengthAt + sizeof(uint16_t) + header.size();
  header.append(kNpyAlignment - 1 - used % kNpyAlignment, ' ').push_back('\n');
  const std::string version_and_length{1, 0, static_cast<char>(header.size()),
                                       static_cast<char>(header.size() >> 8)};
  const std::string preamble = std::string(kNpyMagic) + version_and_length + header;
  write_pieces(path, std::array<std::string_view, 2>{preamble, characters_of(tensor)});
}

}  // namespace exactq::io
