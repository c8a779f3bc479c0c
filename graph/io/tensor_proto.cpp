#include <cstring>

#include "graph/error.hpp"
#include "graph/io/messages.hpp"
#include "graph/io/proto.hpp"
#include "graph/limits.hpp"
#include "graph/memory.hpp"
#include "graph/packing.hpp"

namespace exactq::io {
namespace {

using TensorProto = onnx::TensorProto;

// Calls `function` with the two accessors of the typed field that holds `type`.
template <class Function>
decltype(auto) with_typed_field(DataType type, Function function) {
  const auto call = [&]<class Field>(const Field& (TensorProto::*get)() const,
                                     Field* (TensorProto::*change)()) {
    return function(get, change);
  };
  switch (type) {
    case DataType::Float32:
      return call(&TensorProto::float_data, &TensorProto::mutable_float_data);
    case DataType::Float64:
      return call(&TensorProto::double_data, &TensorProto::mutable_double_data);
    case DataType::Int64:
      return call(&TensorProto::int64_data, &TensorProto::mutable_int64_data);
    case DataType::UInt32:
    case DataType::UInt64:
      return call(&TensorProto::uint64_data, &TensorProto::mutable_uint64_data);
    default:
      return call(&TensorProto::int32_data, &TensorProto::mutable_int32_data);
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

}  // namespace

DataType read_data_type(int64_t number) {
  if (const std::optional<DataType> type = data_type_from_onnx(number)) return *type;
  if (number <= 0) throw BadInput("has no data type");
  const std::string& name = onnx::TensorProto::DataType_Name(static_cast<int>(number));
  throw Unsupported("data type {} is not supported", name.empty() ? std::to_string(number) : name);
}

std::string_view parse_tensor(std::string_view bytes, TensorProto& proto) {
  const std::vector<std::string_view> values =
      merge_except(TensorProto::kRawDataFieldNumber, bytes, proto);
  return values.empty() ? std::string_view() : values.back();
}

Tensor TensorReader::read(const TensorProto& proto, std::string_view raw_data) {
  if (proto.has_segment()) throw Unsupported("tensors in segments are not supported");
  const DataType type = read_data_type(proto.data_type());
  Shape shape(proto.dims().begin(), proto.dims().end());
  limits::check_shape(shape);
  const int64_t size = raw_size(type, element_count(shape));
  if (proto.data_location() == TensorProto::EXTERNAL) {
    external_.seek(proto, size);
    std::shared_ptr<std::byte[]> bytes = allocate(size);
    external_.read({bytes.get(), static_cast<size_t>(size)});
    return from_raw(type, std::move(shape), std::move(bytes));
  }
  if (raw_data.empty()) raw_data = proto.raw_data();
  if (raw_data.empty()) {
    std::string bytes = with_typed_field(
        type, [&](auto get, auto) { return raw_from_entries((proto.*get)(), type); });
    check_raw_size(type, shape, std::ssize(bytes));
    return from_raw(type, std::move(shape), std::move(bytes));
  }
  check_raw_size(type, shape, std::ssize(raw_data));
  std::shared_ptr<std::byte[]> bytes = allocate(size);
  std::memcpy(bytes.get(), raw_data.data(), size);
  return from_raw(type, std::move(shape), std::move(bytes));
}

// Page faults are most of the time that loading takes. So weights of a middling size share blocks,
// which are large enough for huge pages.
std::shared_ptr<std::byte[]> TensorReader::allocate(int64_t size) {
  constexpr int64_t kBlock = 32 << 20;
  constexpr int64_t kAlignment = 64;
  // A file with one tensor, or a small model, would leave most of a block empty.
  const bool has_many = allocated_ > kBlock / 16;
  check_memory_for(allocated_ += size);
  if (!has_many || size < kBlock / 1024 || size > kBlock / 4) return allocate_bytes(size);
  if (!block_ || used_of_block_ + size > kBlock) {
    block_ = allocate_bytes(kBlock);
    used_of_block_ = 0;
  }
  const int64_t start = used_of_block_;
  used_of_block_ += (size + kAlignment - 1) / kAlignment * kAlignment;
  return {block_, block_.get() + start};
}

void write_type_and_shape(const Tensor& tensor, TensorProto& proto) {
  proto.set_data_type(static_cast<int>(tensor.type()));
  proto.mutable_dims()->Add(tensor.shape().begin(), tensor.shape().end());
}

void TensorWriter::write(const Tensor& tensor, TensorProto& proto) const {
  const DataType type = tensor.type();
  write_type_and_shape(tensor, proto);
  if (external != nullptr && external->add(tensor, proto)) return;
  if (!is_readable) return proto.set_raw_data(to_raw(tensor));
  with_typed_field(
      type, [&](auto, auto change) { entries_from_raw(to_raw(tensor), type, *(proto.*change)()); });
}

}  // namespace exactq::io
