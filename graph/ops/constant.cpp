#include <algorithm>
#include <cmath>
#include <numeric>

#include "graph/limits.hpp"
#include "graph/ops/readers.hpp"
#include "graph/ops/steps.hpp"

namespace exactq::ops {
namespace {

Tensor constant_value(NodeReader& node) {
  std::vector<Tensor> given;
  if (const auto tensor = node.attribute<Tensor>("value")) given.push_back(*tensor);
  if (const auto value = node.attribute<float>("value_float")) {
    given.push_back(Tensor::of_reals(Float32, {}, {*value}));
  }
  if (const auto values = node.attribute<std::vector<float>>("value_floats")) {
    given.push_back(
        Tensor::of_reals(Float32, {std::ssize(*values)}, {values->begin(), values->end()}));
  }
  if (const auto value = node.attribute<int64_t>("value_int")) {
    given.push_back(Tensor::of_integers(Int64, {}, {*value}));
  }
  if (const auto values = node.attribute<Integers>("value_ints")) {
    given.push_back(Tensor::of_integers(Int64, {std::ssize(*values)}, *values));
  }
  if (node.attribute<std::string>("value_string") ||
      node.attribute<std::vector<std::string>>("value_strings")) {
    throw Unsupported("value_string and value_strings are not supported");
  }
  if (given.size() != 1) throw BadInput("has {} values, not one", given.size());
  return given[0];
}

Rational exact_scalar(const Tensor& scalar) {
  if (is_integer(scalar.type())) return BigInt(static_cast<long>(scalar.integer_at(0)));
  if (!std::isfinite(scalar.real_at(0))) throw NoMeaning("start, limit and delta must be finite");
  return scalar.real_at(0);
}

int64_t range_length(const Tensor& start, const Tensor& limit, const Tensor& delta) {
  if (exact_scalar(delta) == 0) throw NoMeaning("delta is zero");
  const Rational steps = (exact_scalar(limit) - exact_scalar(start)) / exact_scalar(delta);
  if (steps > static_cast<long>(limits::kElements)) {
    throw BadInput("its length is past the limit of {} elements", limits::kElements);
  }
  return steps <= 0 ? 0 : round_up(steps);
}

Tensor integer_range(int64_t length, const Tensor& start, const Tensor& delta) {
  Tensor range(start.type(), {length});
  // Unsigned, since the step past the last element may overflow.
  auto next = static_cast<uint64_t>(start.integer_at(0));
  const auto step = static_cast<uint64_t>(delta.integer_at(0));
  with_storage_type(range.type(), [&]<class T>(T) {
    for (T& element : range.elements<T>())
      element = static_cast<T>(std::exchange(next, next + step));
  });
  return range;
}

// start + i * delta, rounded once.
Operand float_range(NodeReader& node, int64_t length, const Tensor& start, const Tensor& delta) {
  node.reserve_tensor(Float64, {length});
  Tensor counts(Float64, {length});
  std::iota(counts.elements<double>().begin(), counts.elements<double>().end(), 0.0);
  const Operand step = node.constant(delta);
  const Operand distances = exact_binary(node, op::Binary::Mul, step, node.constant(counts));
  const Operand first = node.constant(start);
  return node.emit_as(false, op::Binary{op::Binary::Add}, {first, distances}, first.type, {length});
}

}  // namespace

void read_constant(NodeReader& node) { node.output(node.given(constant_value(node))); }

void read_shape(NodeReader& node) {
  const Shape shape = node.input(0).shape;
  const int64_t rank = std::ssize(shape);
  const auto bound = [&](int64_t axis) {
    return std::clamp<int64_t>(axis < 0 ? axis + rank : axis, 0, rank);
  };
  const int64_t start = bound(node.integer("start", 0));
  const int64_t end = std::max(start, bound(node.integer("end", rank)));
  node.output(node.integers({end - start}, {shape.begin() + start, shape.begin() + end}));
}

void read_size(NodeReader& node) { node.output(node.integers({}, {node.input(0).size()})); }

void read_constant_of_shape(NodeReader& node) {
  const Tensor value = node.attribute<Tensor>("value").value_or(Tensor::zeros(Float32, {}));
  require_count(value.size(), 1, "value");
  const Shape shape = node.integer_input(0);
  node.reserve_tensor(value.type(), shape);
  Tensor result(value.type(), shape);
  with_storage_type(value.type(), [&]<class T>(T) {
    std::ranges::fill(result.elements<T>(), value.elements<T>()[0]);
  });
  node.output(node.constant(std::move(result)));
}

void read_range(NodeReader& node) {
  const DataType type = node.input(0).type;
  // The precision of the steps has no bearing on an exact result.
  node.data_type("stash_type", kFloats);
  const auto scalar = [&](size_t index, std::string_view what) {
    return node.value_of(as_scalar(node, node.input(index), what));
  };
  const Tensor start = scalar(0, "start");
  const Tensor limit = scalar(1, "limit");
  const Tensor delta = scalar(2, "delta");
  const int64_t length = range_length(start, limit, delta);
  if (is_float(type)) return node.output(float_range(node, length, start, delta));
  node.reserve_tensor(type, {length});
  node.output(node.constant(integer_range(length, start, delta)));
}

}  // namespace exactq::ops
