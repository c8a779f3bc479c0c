#include "rewriter/lowering/field_movement.hpp"

#include <algorithm>

namespace exactq::rewriter {
namespace {

Shape view_of(const op::Move& move) {
  Shape view;
  for (const std::vector<int64_t>& table : move.offsets) view.push_back(std::ssize(table));
  return view;
}

// Whether adding the tables' offsets never carries from one axis of `from` to the next, so that
// each table moves the coordinates by itself.
bool adds_without_carry(const op::Move& move, const Shape& from) {
  const Shape strides = row_major_strides(from);
  for (size_t axis = 0; axis < from.size(); ++axis) {
    int64_t reach = 0;
    for (const std::vector<int64_t>& table : move.offsets) {
      int64_t most = 0;
      for (const int64_t offset : table) most = std::max(most, offset / strides[axis] % from[axis]);
      reach += most;
    }
    if (reach >= from[axis]) return false;
  }
  return true;
}

}  // namespace

Field reshaped(const Field& field, const Shape& from, const Shape& to) {
  if (field.is_scalar() || from == to) return field;
  // In row-major order the field keeps each value for `run` elements, and repeats after `period`.
  const Shape shape = with_rank(field.shape, from.size());
  const auto varies = [](int64_t size) { return size != 1; };
  const auto first = std::ranges::find_if(shape, varies) - shape.begin();
  const auto end = shape.rend() - std::find_if(shape.rbegin(), shape.rend(), varies);
  const AxisSplit split = split_at(from, static_cast<int>(first), static_cast<int>(end));
  const int64_t run = split.inner;
  const int64_t period = split.length * split.inner;

  Shape result(to.size(), 1);
  int64_t step = 1;
  int64_t covered = 1;
  for (size_t axis = to.size(); axis-- > 0 && covered % period != 0;) {
    covered *= to[axis];
    if (run % covered == 0) {
      step = covered;
    } else {
      result[axis] = to[axis];
    }
  }
  check_field_size(result);
  if (is_list(field.shape) && is_list(result) && step == run && covered == period) {
    Field same = field;
    same.shape = std::move(result);
    return same;
  }
  std::vector<Rational> values;
  for (int64_t index = 0; index < covered; index += step) values.push_back(field.at(index, from));
  return compacted(Array(std::move(result), std::move(values)));
}

Field moved(const Field& field, const op::Move& move, const Shape& from, const Shape& to) {
  if (field.is_scalar()) return field;
  if (!adds_without_carry(move, from)) throw Outgrown{};
  Array<int64_t> places;
  for (size_t axis = 0; axis < move.offsets.size(); ++axis) {
    Array<int64_t> along(Shape(move.offsets.size() - axis, 1), {});
    along.shape.front() = std::ssize(move.offsets[axis]);
    for (const int64_t offset : move.offsets[axis]) {
      along.values.push_back(broadcast_index(std::max<int64_t>(offset, 0), field.shape, from));
    }
    places = map_fields<int64_t>(std::plus<>(), places, compacted(std::move(along)));
  }
  Array in_view = map_arrays<Rational>([&](int64_t place) { return field.values[place]; }, places);
  return reshaped(compacted(std::move(in_view)), view_of(move), to);
}

Field taken_by(const op::Move& move, const Shape& to) {
  Field taken(1);
  for (int axis = 0; axis < std::ssize(move.offsets); ++axis) {
    const std::vector<int64_t>& table = move.offsets[axis];
    if (std::ranges::count(table, op::Move::kFill) == 0) continue;
    std::vector<Rational> along;
    for (const int64_t offset : table) along.emplace_back(offset == op::Move::kFill ? 0 : 1);
    taken = taken * field_along(std::move(along), axis, move.offsets.size());
  }
  return reshaped(taken, view_of(move), to);
}

op::Move move_along(const Shape& from, int axis, const std::vector<int64_t>& sources) {
  const Shape strides = row_major_strides(from);
  op::Move move;
  for (int each = 0; each < std::ssize(from); ++each) {
    std::vector<int64_t>& table = move.offsets.emplace_back();
    for (int64_t i = 0; i < (each == axis ? std::ssize(sources) : from[each]); ++i) {
      table.push_back((each == axis ? sources[i] : i) * strides[each]);
    }
  }
  return move;
}

}  // namespace exactq::rewriter
