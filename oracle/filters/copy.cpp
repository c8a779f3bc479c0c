#include "oracle/filters/copy.hpp"

#include <cstring>

#include "oracle/ops/movement.hpp"

namespace exactq::oracle {
namespace {

// Writes the part of the output that the remaining `offsets` span, and returns its end.
template <class T>
T* move_part(std::span<const std::vector<int64_t>> offsets, const T* x, bool is_fill, T fill,
             T* to) {
  for (const int64_t offset : offsets[0]) {
    const bool fills = is_fill || offset == op::Move::kFill;
    if (offsets.size() == 1) {
      *to++ = fills ? fill : x[offset];
    } else {
      to = move_part(offsets.subspan(1), fills ? x : x + offset, fills, fill, to);
    }
  }
  return to;
}

// For operators that move each block of `run` consecutive elements as one.
template <Movement Op>
Tensor copied_in_runs(const Op& op, const Site& site, int64_t run) {
  Tensor result(site.output().type, site.output().shape);
  const auto origin_of = origins(op, site);
  const int size = element_size(result.type());
  std::byte* const to = result.bytes().data();
  for (int64_t index = 0; index < result.size(); index += run) {
    const Origin origin = origin_of(index);
    const std::byte* from = site.tensor(origin.operand).bytes().data();
    std::memcpy(to + index * size, from + origin.index * size, run * size);
  }
  return result;
}

}  // namespace

Tensor moved(const op::Move& move, const Tensor& x, const Tensor* fill, const Shape& shape) {
  if (move.offsets.empty()) return x.reshaped(shape);
  Tensor result(x.type(), shape);
  if (result.size() == 0) return result;
  with_storage_type(x.type(), [&]<class T>(T zero) {
    move_part<T>(move.offsets, x.elements<T>().data(), false, fill ? fill->elements<T>()[0] : zero,
                 result.elements<T>().data());
  });
  return result;
}

Tensor copied(const Site& site) {
  if (site.reads_real()) return {};
  const Shape& shape = site.output().shape;
  if (site.as<op::Reshape>()) return site.tensor(0).reshaped(shape);
  if (const auto* move = site.as<op::Move>()) {
    return moved(*move, site.tensor(0), site.input_count() > 1 ? &site.tensor(1) : nullptr, shape);
  }
  if (const auto* concat = site.as<op::Concat>()) {
    return copied_in_runs(*concat, site, split_at(shape, concat->axis).inner);
  }
  if (const auto* gather = site.as<op::Gather>()) {
    return copied_in_runs(*gather, site, split_at(site.shape(0), gather->axis).inner);
  }
  return {};
}

}  // namespace exactq::oracle
