#include "engine/general/movement.hpp"

#include <algorithm>
#include <array>
#include <cstring>
#include <utility>

#include "engine/parallel.hpp"

namespace exactq::engine::general {
namespace {

using Offsets = std::vector<int64_t>;
constexpr int64_t kFill = op::Move::kFill;

template <class Function>
void with_word(DataType type, Function function) {
  switch (element_size(type)) {
    case 1:
      return function(uint8_t{});
    case 2:
      return function(uint16_t{});
    case 4:
      return function(uint32_t{});
    default:
      return function(uint64_t{});
  }
}

// Consecutive elements of an output row that are consecutive in the input, or all one element, or
// all the fill.
struct Run {
  int64_t offset;
  int64_t length;
  bool repeats;
};

std::vector<Run> runs_of(const Offsets& offsets, int64_t block) {
  std::vector<Run> runs;
  if (block > 1) runs.reserve(offsets.size());
  for (const int64_t offset : offsets) {
    Run* last = runs.empty() ? nullptr : &runs.back();
    if (last != nullptr && offset == last->offset &&
        (offset == kFill || last->repeats || last->length == 1)) {
      last->repeats = true;
      last->length += block;
    } else if (last != nullptr && !last->repeats && offset == last->offset + last->length) {
      last->length += block;
    } else {
      runs.push_back({offset, block, offset == kFill});
    }
  }
  return runs;
}

// Steps through the rows of an output, and tells where each starts in the input.
class RowWalker {
 public:
  RowWalker(std::span<const Offsets* const> axes, int64_t row)
      : axes_(axes), position_(axes.size()) {
    for (size_t axis = axes.size(); axis-- > 0; row /= std::ssize(*axes[axis])) {
      position_[axis] = row % std::ssize(*axes[axis]);
    }
  }

  // kFill for a row of fills.
  int64_t next() {
    if (along_.empty()) turn();
    const int64_t offset = along_.front();
    along_ = along_.subspan(1);
    return add(outer_start_, offset);
  }

 private:
  static int64_t add(int64_t a, int64_t b) { return a == kFill || b == kFill ? kFill : a + b; }

  // Starts on the rest of the last axis, and moves the position past it.
  void turn() {
    const size_t last = axes_.size() - 1;
    along_ = std::span(*axes_[last]).subspan(std::exchange(position_[last], 0));
    outer_start_ = 0;
    for (size_t axis = 0; axis < last; ++axis)
      outer_start_ = add(outer_start_, (*axes_[axis])[position_[axis]]);
    for (size_t axis = last; axis-- > 0 && ++position_[axis] == std::ssize(*axes_[axis]);) {
      position_[axis] = 0;
    }
  }

  std::span<const Offsets* const> axes_;  // At least one.
  std::vector<int64_t> position_;
  std::span<const int64_t> along_;
  int64_t outer_start_ = 0;
};

// A Move as rows, each of which takes a block of consecutive elements for each of `row`'s offsets.
struct Rows {
  std::vector<const Offsets*> outer;
  const Offsets* row;
  int64_t block = 1;
};

Rows rows_of(const op::Move& op) {
  static const Offsets whole{0};
  Rows rows{.row = &whole};
  for (const Offsets& axis : op.offsets) {
    if (axis != whole) rows.outer.push_back(&axis);
  }
  const auto continues_block = [&](const Offsets& axis) {
    int64_t expected = -rows.block;
    return std::ranges::all_of(axis, [&](int64_t x) { return x == (expected += rows.block); });
  };
  for (; !rows.outer.empty() && continues_block(*rows.outer.back()); rows.outer.pop_back()) {
    rows.block *= std::ssize(*rows.outer.back());
  }
  if (!rows.outer.empty()) {
    rows.row = rows.outer.back();
    rows.outer.pop_back();
  }
  if (rows.outer.empty()) rows.outer.push_back(&whole);
  return rows;
}

// A short run is two copies of a fixed size, which may overlap, and needs no call.
template <int64_t kPiece, class T>
void copy_ends(const T* from, int64_t length, T* to) {
  std::memcpy(to, from, kPiece * sizeof(T));
  std::memcpy(to + length - kPiece, from + length - kPiece, kPiece * sizeof(T));
}

// One run of each of some rows, which start in the input at `starts`.
template <class T>
[[gnu::always_inline]] inline void copy_run(Run run, std::span<const int64_t> starts, const T* in,
                                            T fill, T* out, int64_t stride) {
  constexpr int64_t kPiece = 32 / sizeof(T);
  const auto for_each_row = [&](auto copy) {
    for (const int64_t start : starts) {
      if (start != kFill) copy(in + start + std::max<int64_t>(run.offset, 0), out);
      out += stride;
    }
  };
  const int64_t length = run.length;
  if (run.repeats) {
    for_each_row(
        [&](const T* from, T* to) { std::fill_n(to, length, run.offset == kFill ? fill : *from); });
  } else if (length < kPiece || length > 4 * kPiece) {
    for_each_row([&](const T* from, T* to) { std::copy_n(from, length, to); });
  } else if (length <= 2 * kPiece) {
    for_each_row([&](const T* from, T* to) { copy_ends<kPiece>(from, length, to); });
  } else {
    for_each_row([&](const T* from, T* to) { copy_ends<2 * kPiece>(from, length, to); });
  }
}

template <class T>
void copy_elements(std::span<const int64_t> offsets, const T* in, T fill, T* out) {
#pragma GCC unroll 4
  for (const int64_t offset : offsets) *out++ = offset == kFill ? fill : in[offset];
}

template <class T>
void move_rows(const Rows& rows, const T* in, T fill, std::span<T> out) {
  constexpr int64_t kWorthACall = 8;
  const std::vector<Run> runs = runs_of(*rows.row, rows.block);
  const int64_t length = std::ssize(*rows.row) * rows.block;
  const bool by_element = rows.block == 1 && std::ssize(runs) * kWorthACall > length;
  for_ranges(std::ssize(out) / length, length, [&](int64_t first, int64_t end) {
    RowWalker walker(rows.outer, first);
    // As many rows at a time as stay in the first cache.
    std::array<int64_t, 64> all_starts;
    const int64_t at_once = std::clamp<int64_t>(8192 / sizeof(T) / length, 1, all_starts.size());
    for (int64_t row = first; row < end; row += at_once) {
      const std::span starts(all_starts.data(), std::min(at_once, end - row));
      T* to = out.data() + row * length;
      for (int64_t i = 0; i < std::ssize(starts); ++i) {
        starts[i] = walker.next();
        if (starts[i] == kFill) {
          std::fill_n(to + i * length, length, fill);
        } else if (by_element) {
          copy_elements<T>(*rows.row, in + starts[i], fill, to + i * length);
        }
      }
      if (by_element) continue;
      for (const Run& run : runs) {
        copy_run<T>(run, starts, in, fill, to, length);
        to += run.length;
      }
    }
    return true;
  });
}

}  // namespace

bool has_fill(const op::Move& op) {
  return std::ranges::any_of(
      op.offsets, [](const Offsets& axis) { return std::ranges::find(axis, kFill) != axis.end(); });
}

Tensor move(const op::Move& op, const Tensor& x, const Tensor& fill, Shape shape) {
  const Rows rows = rows_of(op);
  if (rows.block == x.size() && rows.block == element_count(shape) && !has_fill(op)) {
    return x.reshaped(std::move(shape));
  }
  Tensor result(x.type(), std::move(shape));
  if (result.size() == 0) return result;
  with_word(x.type(), [&]<class T>(T zero) {
    move_rows(rows, x.elements<T>().data(), fill ? fill.elements<T>()[0] : zero,
              result.elements<T>());
  });
  return result;
}

std::vector<int64_t> strided(int64_t count, int64_t stride) {
  Offsets offsets(count);
  for (int64_t i = 0; i < count; ++i) offsets[i] = i * stride;
  return offsets;
}

Tensor transpose(const Tensor& x, int64_t rows, int64_t columns, Shape shape) {
  const op::Move op{{strided(x.size() / (rows * columns), rows * columns), strided(columns, 1),
                     strided(rows, columns)}};
  return move(op, x, {}, std::move(shape));
}

Tensor concat(const std::vector<Tensor>& parts, int axis, Shape shape) {
  Tensor result(parts.front().type(), std::move(shape));
  if (result.size() == 0) return result;
  const int64_t rows = split_at(result.shape(), axis).outer;
  const int64_t row_bytes = std::ssize(result.bytes()) / rows;
  for_ranges(rows, row_bytes / 4, [&](int64_t first, int64_t end) {
    std::byte* column = result.bytes().data();
    for (const Tensor& part : parts) {
      const int64_t bytes = std::ssize(part.bytes()) / rows;
      for (int64_t row = first; row < end; ++row) {
        std::copy_n(part.bytes().data() + row * bytes, bytes, column + row * row_bytes);
      }
      column += bytes;
    }
    return true;
  });
  return result;
}

Tensor take(const Tensor& x, int axis, std::span<const int64_t> positions, Shape shape) {
  Tensor result(x.type(), std::move(shape));
  if (result.size() == 0) return result;
  const auto [outer, length, inner] = split_at(x.shape(), axis);
  const Offsets starts = strided(outer, length * inner);
  Offsets row(positions.size());
  std::ranges::transform(positions, row.begin(), [inner = inner](int64_t i) { return i * inner; });
  with_word(x.type(), [&, inner = inner]<class T>(T zero) {
    move_rows({{&starts}, &row, inner}, x.elements<T>().data(), zero, result.elements<T>());
  });
  return result;
}

std::optional<Tensor> gather(const Tensor& x, int axis, std::vector<int64_t> positions,
                             Shape shape) {
  const int64_t length = x.shape()[axis];
  for (int64_t& position : positions) {
    if (position < -length || position >= length) return std::nullopt;
    if (position < 0) position += length;
  }
  return take(x, axis, positions, std::move(shape));
}

}  // namespace exactq::engine::general
