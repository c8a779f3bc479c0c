#include <cstring>

#include "graph/error.hpp"
#include "graph/io/proto.hpp"
#include "graph/limits.hpp"
#include "graph/packing.hpp"

namespace exactq::io {
namespace {

// Calls `function` with the typed field that holds `type`.
template <class Function>
decltype(auto) with_typed_field(onnx::TensorProto& proto, DataType type, Function function) {
  switch (type) {
    case DataType::Float32:
      return function(*proto.mutable_float_data());
    case DataType::Float64:
      return function(*proto.mutable_double_data());
    case DataType::Int64:
      return function(*proto.mutable_int64_data());
    case DataType::UInt32:
    case DataType::UInt64:
      return function(*proto.mutable_uint64_data());
    default:
      return function(*proto.mutable_int32_data());
  }
}

// An entry of a typed field holds one element, or one packed byte, in its low bytes.
template <class Entry>
std::string raw_from_entries(const google::protobuf::RepeatedField<Entry>& entries, DataType type) {
  const int64_t width = element_size(type);
  std::string bytes(entries.size() * width, '\0');
  for (int i = 0; i < entries.size(); ++i) {
    if constexpr (std::is_integral_v<Entry>) {
      // Writers differ on whether a bit pattern is signed, so those may be either.
      const int64_t patterns = int64_t{1} << (8 * std::min<int64_t>(width, 4));
      const Range range =
          is_float(type) || is_packed(type) ? Range{-patterns / 2, patterns - 1} : range_of(type);
      const auto value = static_cast<int64_t>(entries[i]);
      if (width < 8 && !range.contains({value, value})) {
        throw BadInput("holds {}, which does not fit {}", entries[i], name_of(type));
      }
    }
    std::memcpy(&bytes[i * width], &entries[i], width);
  }
  return bytes;
}

template <class Entry>
void entries_from_raw(const std::string& bytes, DataType type,
                      google::protobuf::RepeatedField<Entry>& entries) {
  const size_t width = element_size(type);
  const bool has_sign = is_integer(type) && is_signed(type) && !is_packed(type);
  for (size_t at = 0; at < bytes.size(); at += width) {
    const bool negative = has_sign && static_cast<int8_t>(bytes[at + width - 1]) < 0;
    auto entry = static_cast<Entry>(negative ? -1 : 0);
    std::memcpy(&entry, &bytes[at], width);
    entries.Add(entry);
  }
}

std::string take_inline_data(onnx::TensorProto& proto, DataType type) {
  if (!proto.raw_data().empty()) return std::move(*proto.mutable_raw_data());
  return with_typed_field(proto, type, [&](auto& field) { return raw_from_entries(field, type); });
}

}  // namespace

DataType read_data_type(int64_t number) {
  if (const std::optional<DataType> type = data_type_from_onnx(number)) return *type;
  if (number <= 0) throw BadInput("has no data type");
  const std::string& name = onnx::TensorProto::DataType_Name(static_cast<int>(number));
  throw Unsupported("data type {} is not supported", name.empty() ? std::to_string(number) : name);
}

Tensor read_tensor(onnx::TensorProto& proto, const std::filesystem::path& file) {
  if (proto.has_segment()) throw Unsupported("tensors in segments are not supported");
  const DataType type = read_data_type(proto.data_type());
  Shape shape(proto.dims().begin(), proto.dims().end());
  limits::check_shape(shape);
  const int64_t needed = raw_size(type, element_count(shape));
  std::string bytes = proto.data_location() == onnx::TensorProto::EXTERNAL
                          ? read_external_data(proto, needed, file)
                          : take_inline_data(proto, type);
  if (std::ssize(bytes) != needed) {
    throw BadInput("has {} bytes of data, but {} {} needs {}", bytes.size(), name_of(type),
                   to_string(shape), needed);
  }
  return from_raw(type, std::move(shape), std::move(bytes));
}

void write_tensor(const Tensor& tensor, Storage storage, onnx::TensorProto& proto) {
  const DataType type = tensor.type();
  proto.set_data_type(static_cast<int>(type));
  proto.mutable_dims()->Add(tensor.shape().begin(), tensor.shape().end());
  if (storage == Storage::Raw) {
    proto.set_raw_data(to_raw(tensor));
  } else {
    with_typed_field(proto, type,
                     [&](auto& field) { entries_from_raw(to_raw(tensor), type, field); });
  }
}

}  // namespace exactq::io
