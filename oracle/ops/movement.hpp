// Reshape, Move, Concat and Gather: each output element is a copy of one input element.
// An index of Gather that is out of range has no meaning.
#pragma once

#include <vector>

#include "oracle/ops/operands.hpp"

namespace exactq::oracle {

// Where an output element comes from. An operand that the node lacks stands for zero.
struct Origin {
  int operand;
  int64_t index;
};

inline Origin origin_in(const op::Move& move, int64_t index) {
  int64_t source = 0;
  for (auto offsets = move.offsets.rbegin(); offsets != move.offsets.rend(); ++offsets) {
    const int64_t offset = (*offsets)[index % std::ssize(*offsets)];
    if (offset == op::Move::kFill) return {1, 0};
    source += offset;
    index /= std::ssize(*offsets);
  }
  return {0, source};
}

inline auto origins(const op::Reshape&, const Site&) {
  return [](int64_t index) { return Origin{0, index}; };
}

inline auto origins(const op::Move& move, const Site&) {
  return [&move](int64_t index) { return origin_in(move, index); };
}

inline auto origins(const op::Concat& concat, const Site& site) {
  // Seen as matrices that are cut before the axis, the operands stand side by side.
  std::vector<int64_t> starts{0};
  for (int k = 0; k < site.input_count(); ++k) {
    starts.push_back(starts.back() + element_count(std::span(site.shape(k)).subspan(concat.axis)));
  }
  return [starts = std::move(starts)](int64_t index) {
    const int64_t row = index / starts.back();
    const int64_t column = index % starts.back();
    const auto start = std::ranges::upper_bound(starts, column) - 1;
    return Origin{static_cast<int>(start - starts.begin()),
                  row * (start[1] - start[0]) + column - start[0]};
  };
}

// The position along the axis that element `k` of Gather's indices names.
inline int64_t gathered_position(const Site& site, int64_t k, int64_t length) {
  const int64_t position = site.tensor(1).integer_at(k);
  if (position < -length || position >= length) {
    site.has_no_meaning(fmt::format("index {} is outside an axis of size {}", position, length));
  }
  return position < 0 ? position + length : position;
}

inline auto origins(const op::Gather& gather, const Site& site) {
  return [site, x = split_at(site.shape(0), gather.axis),
          count = element_count(site.shape(1))](int64_t index) {
    const int64_t line = index / x.inner;
    const int64_t position = gathered_position(site, line % count, x.length);
    return Origin{0, (line / count * x.length + position) * x.inner + index % x.inner};
  };
}

template <class Op>
concept Movement = requires(const Op& op, const Site& site) { origins(op, site); };

template <Movement Op, class Number>
auto formula(const Op& op, const Operands<Number>& in) {
  return [origin_of = origins(op, in.site),
          sources = std::vector(in.sources.begin(), in.sources.end())](int64_t index) {
    const Origin origin = origin_of(index);
    if (origin.operand >= std::ssize(sources)) return Number(0.0);
    return sources[origin.operand]->at(origin.index);
  };
}

}  // namespace exactq::oracle
