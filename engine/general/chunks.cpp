#include "engine/general/chunks.hpp"

#include <array>
#include <cmath>

#include "engine/parallel.hpp"

namespace exactq::engine::general {
namespace {

constexpr int64_t kChunk = 1024;

template <class T>
bool holds_as_is(const Operand& operand) {
  constexpr DataType kType = std::is_same_v<T, float>    ? DataType::Float32
                             : std::is_same_v<T, double> ? DataType::Float64
                                                         : DataType::Int64;
  return operand.codes.type() == kType && operand.zero_point == 0;
}

template <class T>
void copy_values(const Operand& from, Operand& to, const real::Kernels& kernels) {
  const Reader<T> reader(from, from.codes.shape(), kernels);
  const Writer<T> writer(to, kernels);
  for_ranges(from.codes.size(), 1, [&](int64_t begin, int64_t end) {
    alignas(64) std::array<T, kChunk> scratch;
    for (; begin < end; begin += kChunk) {
      const int64_t count = std::min(kChunk, end - begin);
      writer.write(begin, count,
                   reader.read_dense(begin, count, writer.buffer(begin, scratch.data())));
    }
    return true;
  });
}

template <class T>
real::Bounds<double> extremes_in(const Operand& operand, const real::Kernels& kernels) {
  const Reader<T> reader(operand, operand.codes.shape(), kernels);
  const int64_t size = operand.codes.size();
  const int64_t chunk = holds_as_is<T>(operand) ? size : kChunk;
  alignas(64) std::array<T, kChunk> scratch;
  real::Bounds<double> all{INFINITY, -INFINITY};
  for (int64_t begin = 0; begin < size; begin += chunk) {
    const int64_t count = std::min(chunk, size - begin);
    const auto [low, high] =
        arithmetic<T>(kernels).extremes(reader.read_dense(begin, count, scratch.data()), count);
    if (std::isnan(low)) return {low, high};
    all = {std::min<double>(all.low, low), std::max<double>(all.high, high)};
  }
  return all;
}

}  // namespace

real::Format format_for_kernels(DataType float_type) {
  const FloatFormat format = format_of(float_type);
  return {format.precision, std::ldexp(1, format.min_exponent), format.max};
}

Tensor Resources::allocate(DataType type, Shape shape) const {
  constexpr int64_t kLarge = 1 << 14;
  const int64_t bytes = element_count(shape) * element_size(type);
  if (bytes < kLarge) return {type, std::move(shape)};
  return {type, std::move(shape), workspace.take(bytes)};
}

template <class T>
Reader<T>::Reader(const Operand& operand, const Shape& shape, const real::Kernels& kernels)
    : arithmetic_(&arithmetic<T>(kernels)),
      data_(operand.codes.bytes().data()),
      element_(element_of(operand.codes.type())),
      element_size_(element_size(operand.codes.type())),
      zero_point_(static_cast<T>(operand.zero_point)),
      in_place_(holds_as_is<T>(operand)) {
  const int64_t size = element_count(shape);
  if (operand.codes.size() == size || operand.codes.size() == 1) {
    run_ = {size, operand.codes.size() == size ? 1 : 0};
    period_ = operand.codes.size();
    return;
  }
  const Shape strides = broadcast_strides(operand.codes.shape(), shape);
  for (size_t axis = shape.size(); axis-- > 0;) {
    if (shape[axis] == 1) continue;
    if (!outer_.empty() && (outer_.back().stride == 0) == (strides[axis] == 0)) {
      outer_.back().size *= shape[axis];
    } else {
      outer_.push_back({shape[axis], strides[axis]});
    }
  }
  run_ = outer_.front();
  outer_.erase(outer_.begin());
  if (outer_.back().stride == 0) outer_.pop_back();
  if (!outer_.empty() || run_.stride == 0) return;
  period_ = run_.size;
  if (period_ <= 2 * kChunk && size >= 16 * kChunk) lengthen_run();
}

// An operand that is one row for all is converted once, and repeated to fill a chunk.
template <class T>
void Reader<T>::lengthen_run() {
  const int64_t length = run_.size;
  run_.size *= std::max<int64_t>(kChunk / length, 1);
  T* const rows = lengthened_.emplace(run_.size).get();
  const T* const row = read_dense(0, length, rows);
  for (int64_t at = row == rows ? length : 0; at < run_.size; at += length)
    std::copy_n(row, length, rows + at);
  data_ = reinterpret_cast<const std::byte*>(rows);
  in_place_ = true;
}

template <class T>
int64_t Reader<T>::offset_of(int64_t index) const {
  int64_t offset = index % run_.size * run_.stride;
  index /= run_.size;
  for (const Axis& axis : outer_) {
    offset += index % axis.size * axis.stride;
    index /= axis.size;
  }
  return offset;
}

template <class T>
const T* Reader<T>::read_dense(int64_t begin, int64_t count, T* scratch) const {
  if (in_place_) return reinterpret_cast<const T*>(data_) + begin;
  arithmetic_->load(element_, data_ + begin * element_size_, zero_point_, scratch, count);
  return scratch;
}

template <class T>
real::Values<T> Reader<T>::read(int64_t begin, int64_t count, T* scratch) const {
  const bool repeats = run_.stride == 0;
  const int64_t within = begin < run_.size ? begin : begin % run_.size;
  int64_t length = run_.size - within;
  if (count <= length && outer_.empty()) {
    return {read_dense(within * run_.stride, repeats ? 1 : count, scratch), repeats};
  }
  if (count <= length) return {read_dense(offset_of(begin), repeats ? 1 : count, scratch), repeats};

  for (int64_t done = 0; done < count; done += length) {
    length = std::min(done == 0 ? length : run_.size, count - done);
    T* const out = scratch + done;
    const T* values = read_dense(offset_of(begin + done), repeats ? 1 : length, out);
    if (repeats) {
      std::fill_n(out, length, T{*values});
    } else if (values != out) {
      std::copy_n(values, length, out);
    }
  }
  return {scratch, false};
}

template <class T>
Writer<T>::Writer(Operand& result, const real::Kernels& kernels)
    : arithmetic_(&arithmetic<T>(kernels)),
      data_(result.codes.bytes().data()),
      element_(element_of(result.codes.type())),
      element_size_(element_size(result.codes.type())),
      zero_point_(static_cast<T>(result.zero_point)),
      in_place_(holds_as_is<T>(result)) {}

template <class T>
T* Writer<T>::buffer(int64_t begin, T* scratch) const {
  return in_place_ ? reinterpret_cast<T*>(data_) + begin : scratch;
}

template <class T>
void Writer<T>::write(int64_t begin, int64_t count, const T* values) const {
  void* out = data_ + begin * element_size_;
  if (values != out) arithmetic_->store(element_, values, zero_point_, out, count);
}

template class Reader<float>;
template class Reader<double>;
template class Reader<int64_t>;
template class Writer<float>;
template class Writer<double>;
template class Writer<int64_t>;

std::vector<int> share_buffers(const std::vector<int>& last_users) {
  std::vector<int> buffers;
  buffers.reserve(last_users.size());
  std::vector<int> busy_until;
  for (int step = 0; step < std::ssize(last_users); ++step) {
    auto free = std::ranges::find_if(busy_until, [&](int user) { return user < step; });
    if (free == busy_until.end()) free = busy_until.emplace(free);
    *free = last_users[step];
    buffers.push_back(static_cast<int>(free - busy_until.begin()));
  }
  return buffers;
}

Operand allocate_integers(Range range, Shape shape, const Resources& resources) {
  using enum DataType;
  for (const DataType type : {UInt8, Int8, UInt16, Int16, Int32}) {
    if (range_of(type).contains(range)) return {resources.allocate(type, std::move(shape))};
    if (type == Int8 && range.high - range.low <= range_of(UInt8).high) {
      return {resources.allocate(UInt8, std::move(shape)), -range.low};
    }
  }
  return {resources.allocate(Int64, std::move(shape))};
}

double magnitude_bound(const Operand& operand) {
  return static_cast<double>(range_of(operand.codes.type()).high) + 1 +
         std::fabs(static_cast<double>(operand.zero_point));
}

bool fits_float(const Operand& operand) {
  return is_float(operand.codes.type()) ? operand.codes.type() != DataType::Float64
                                        : magnitude_bound(operand) <= kFloatIntegers;
}

Tensor recode(const Operand& operand, DataType type, int64_t zero_point,
              const real::Kernels& kernels) {
  if (operand.codes.type() == type && operand.zero_point == zero_point) return operand.codes;
  Operand result{Tensor(type, operand.codes.shape()), zero_point};
  if (is_float(type)) {
    copy_values<double>(operand, result, kernels);
    return result.codes;
  }
  const Range codes = range_of(operand.codes.type());
  const int64_t shift = zero_point - operand.zero_point;
  if (magnitude_bound(operand) + std::fabs(static_cast<double>(zero_point)) <= kFloatIntegers &&
      range_of(type).contains({codes.low + shift, codes.high + shift})) {
    copy_values<float>(operand, result, kernels);
  } else {
    copy_values<int64_t>(operand, result, kernels);
  }
  return result.codes;
}

real::Bounds<double> extremes(const Operand& operand, const real::Kernels& kernels) {
  return operand.codes.type() == DataType::Float32 ? extremes_in<float>(operand, kernels)
                                                   : extremes_in<double>(operand, kernels);
}

}  // namespace exactq::engine::general
