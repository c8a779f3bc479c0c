#pragma once

#include <optional>
#include <vector>

#include "prover/arithmetic/site.hpp"

namespace exactq::prover {

// A real tensor that is a DQ's output, perhaps moved since, or padded with zeros; or a selection.
struct Factor {
  ValueId codes = kNone;
  DataType type = DataType::UInt8;
  Shape shape;                  // Of the codes.
  Range range;                  // That they can take. It holds the zero point.
  Tensor constant;              // The codes, if they are known beforehand.
  std::vector<ValueId> stores;  // Every tensor of codes that it reads.
  // One element each if they are the same throughout.
  std::vector<double> scales;
  std::vector<int64_t> zero_points;
  op::Granularity granularity;
  std::vector<const op::Move*> moves;  // The last first.
  // Of a selection, whose codes are worked out, and have the real tensor's shape.
  ValueId selected = kNone;
  bool is_whole = true;  // Else an element may lie between two codes, as an average does.

  bool is_selection() const { return selected != kNone; }
  bool is_per_tensor() const { return scales.size() == 1; }
  bool is_padded() const;
  Range centered_range(int64_t parameter = 0) const;

  // The index in the codes of an element of the real tensor, or op::Move::kFill.
  int64_t source(int64_t index) const;
  // The index of the scale and the zero point for an element of the codes.
  int64_t parameter_of(int64_t source) const;
};

// Nothing if the value is of another kind. Throws NotKnown if its parameters are not at hand.
std::optional<Factor> factor_of(const Site& site, ValueId value);

bool fills_with_zero(const Site& site, const Node& move);

// Whether the scale and the zero point of a Q or DQ are at hand.
bool has_parameters(const Site& site, const Node& node);

// The scales of a Q or DQ. Throws NotKnown unless they are at hand and have a meaning.
std::vector<double> scales_of(const Site& site, const Node& node);

}  // namespace exactq::prover
