#include "graph/io/npy.hpp"

#include <algorithm>
#include <array>
#include <charconv>
#include <cstring>

#include "graph/error.hpp"
#include "graph/limits.hpp"
#include "graph/packing.hpp"

namespace exactq::io {
namespace {

constexpr std::string_view kNpyMagic = "\x93NUMPY";
constexpr size_t kNpyHeaderLengthAt = 8;
constexpr size_t kNpyAlignment = 64;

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

// Removes the preamble and the header from `bytes`, and returns the header, a Python dictionary.
std::string_view take_header(std::string_view& bytes) {
  if (!bytes.starts_with(kNpyMagic)) throw BadInput("is not a .npy file");
  if (bytes.size() < kNpyHeaderLengthAt + sizeof(uint32_t)) throw BadInput("is truncated");
  const int version = static_cast<uint8_t>(bytes[kNpyMagic.size()]);
  if (version < 1 || version > 3) throw Unsupported(".npy version {} is not supported", version);
  const size_t width = version == 1 ? sizeof(uint16_t) : sizeof(uint32_t);
  uint32_t length = 0;
  std::memcpy(&length, bytes.data() + kNpyHeaderLengthAt, width);
  bytes.remove_prefix(kNpyHeaderLengthAt + width);
  if (bytes.size() < length) throw BadInput("is truncated");
  const std::string_view header = bytes.substr(0, length);
  bytes.remove_prefix(length);
  return header;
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
    throw Unsupported("NumPy type '{}' is not supported", description);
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

void swap_byte_order(std::string& data, int width) {
  for (auto element = data.begin(); element != data.end(); element += width) {
    std::reverse(element, element + width);
  }
}

std::string from_column_major(const std::string& data, const Shape& shape, int width) {
  const Shape strides = row_major_strides(shape);
  std::string result(data.size(), '\0');
  for (int64_t source = 0; source * width < std::ssize(data); ++source) {
    int64_t target = 0;
    int64_t rest = source;
    for (size_t axis = 0; axis < shape.size(); rest /= shape[axis++]) {
      target += rest % shape[axis] * strides[axis];
    }
    std::memcpy(&result[target * width], &data[source * width], width);
  }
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

Tensor parse_npy(std::string_view bytes) {
  const std::string_view header = take_header(bytes);
  const std::string_view description = header_entry(header, "descr");
  const DataType type = parse_numpy_type(description);
  Shape shape = parse_numpy_shape(header_entry(header, "shape"));
  const int64_t needed = raw_size(type, element_count(shape));
  if (std::ssize(bytes) != needed) {
    throw BadInput("has {} bytes of data, but {} {} needs {}", bytes.size(), name_of(type),
                   to_string(shape), needed);
  }
  std::string data(bytes);
  if (description.starts_with('>')) swap_byte_order(data, element_size(type));
  if (header_entry(header, "fortran_order").starts_with("True")) {
    data = from_column_major(data, shape, element_size(type));
  }
  return from_raw(type, std::move(shape), std::move(data));
}

std::string serialize_npy(const Tensor& tensor) {
  const auto type = std::ranges::find(kNumpyTypes, tensor.type(), &NumpyType::type);
  if (type == kNumpyTypes.end()) return serialize_npy(widened_for_numpy(tensor));

  std::string sizes;
  for (const int64_t size : tensor.shape()) sizes += fmt::format("{},", size);
  std::string header = fmt::format("{{'descr': '{}{}', 'fortran_order': False, 'shape': ({}), }}",
                                   element_size(type->type) == 1 ? '|' : '<', type->code, sizes);
  const size_t used = kNpyHeaderLengthAt + sizeof(uint16_t) + header.size();
  header.append(kNpyAlignment - 1 - used % kNpyAlignment, ' ').push_back('\n');
  const std::string version_and_length{1, 0, static_cast<char>(header.size()),
                                       static_cast<char>(header.size() >> 8)};
  return std::string(kNpyMagic) + version_and_length + header + to_raw(tensor);
}

}  // namespace exactq::io
