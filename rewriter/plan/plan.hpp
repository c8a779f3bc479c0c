#pragma once

#include <variant>
#include <vector>

#include "graph/graph.hpp"
#include "graph/stairs.hpp"

// The program that computes one region, as plain data. The rewriter writes it, the prover checks
// it, and the engine and the exporters carry it out.
namespace exactq::plan {

// The result of a step: its index in the plan.
using Slot = int;

enum class Domain : uint8_t {
  // Exact integers within the step's range. Nothing wraps; how they are held is the engine's
  // choice.
  Integer,
  // Two doubles for each element, between which its exact value lies.
  Enclosure,
  // A tensor of the step's type: floats and 64-bit integers.
  Stored,
};

// No integer of a plan, nor any sum of a Conv's, MatMul's or Reduce's terms, is larger than this in
// magnitude, so doubles can hold them all.
inline constexpr int64_t kIntegerLimit = int64_t{1} << 52;

// One of the region's inputs, which may be a constant of the graph. Integer if its type is an
// integer of at most 32 bits, else Stored.
struct Read {
  ValueId value;
};

// Integer or Stored, by the same rule.
struct Constant {
  Tensor value;
};

// Integer: the operand plus a broadcast amount. This is how zero points leave and return, and it
// costs nothing in an engine that holds integers as codes and a zero point.
struct Shift {
  Array<int64_t> amount;
};

// A graph operator on the step's operands, by the step's domain:
// - Integer, on Integer operands: the exact result of Reshape, Move, Concat, Gather, Where, Conv
//   (no bias), MatMul, Pool (not the averages), Reduce (not Mean), TopK, Affine (whole
//   coefficients), Unary Relu and Abs, and Binary Mul, Min, Max and the comparisons.
//   Gather's indices may be Stored, and an Affine may have no operands.
// - Enclosure, on any operands: an enclosure of the exact result of any operator with a real
//   output.
// - Integer, on some Enclosure or Stored float operand: a comparison, TopK's indices or Pool's.
//   Only as the last step; an element that the enclosures leave open is a close call.
// - Stored, on Integer and Stored operands: the operator as the graph has it, on tensors of the
//   operands' types, where is_native() says that hardware gives the right bits. Only as the last
//   step.
struct Apply {
  Operator op;
};

// Integer: with v = offset + the sum of scales[i] * operand i, exactly,
//   clamp(round_ties_to_even(v) + zero_point, low, high).
// Operands broadcast to the step's shape. So do `channels`, which hold the parameters.
struct Requantize {
  // v in floating point: start from `offset`, then for each operand in turn convert it, multiply
  // it by its scale, and add that; fused or not. Clamp it to [low, high] - zero_point. If it is
  // then nearer than 1/2 - margin to an integer, that integer is the rounded, clamped v. The engine
  // works out any other element from the rationals.
  struct Estimate {
    std::vector<double> scales;  // Values of the step's `precision`, as is the offset.
    double offset = 0;
    double margin = 0.5;
  };
  struct Channel {
    std::vector<Rational> scales;
    Rational offset;
    int64_t zero_point = 0;
    Range clamp;
    Estimate estimate;
  };
  Array<Channel> channels;
  DataType precision = DataType::Float32;  // Of the estimate: Float32 or Float64.
};

// Integer: a function of one or two Integer operands, which broadcast to the step's shape.
// `entries` has an axis for each operand, which spans that operand's range, and then axes that
// broadcast to the step's shape: none if all elements share one table.
struct Table {
  Tensor entries;
  // Set if some operands have no meaning, and then true at their entries. The engine hands a run
  // that meets one to its host.
  Tensor meaningless;
};

// Integer, and only in plans for export: a function of one Integer operand that is too wide for a
// Table. The operand and `channels` broadcast to the step's shape.
struct Staircase {
  Array<Stairs> channels;
};

// Integer, and only in plans for export: of three Integer operands that broadcast to the step's
// shape, clamp(round_ties_to_even((a + b) / 4d) + zero_point). If d is zero, it saturates.
struct Ratio {
  struct Channel {
    int64_t zero_point = 0;
    Range clamp;
  };
  Array<Channel> channels;
  Array<Rational> unit;  // For the prover: the graph's divisor is unit * d.
};

// Stored float32: an Integer operand of at most 2^24 in magnitude, times a broadcast scale, by one
// IEEE multiplication.
struct Dequantize {
  Array<float> scale;
};

// The last step, on an Enclosure. If the step's type is a float: the value rounded once to it, as
// Stored. Else, as Integer: round_ties_to_even(value / scale) + zero_point, saturated to the type.
// An element whose two ends round differently is a close call, and the host settles it.
struct Decide {
  Array<double> scale;
  Array<int64_t> zero_point;
};

using Action = std::variant<Read, Constant, Shift, Apply, Requantize, Table, Staircase, Ratio,
                            Dequantize, Decide>;

struct Step {
  Action action;
  std::vector<Slot> operands;
  Shape shape;
  Domain domain = Domain::Integer;
  Range range;  // Of an Integer step.
  // Of a Read, a Constant, a Stored step and the last step, which has the type of the region's
  // output. An Integer step of another kind has no type of its own.
  DataType type = DataType::Int64;
  // Of an Enclosure step: the graph's real value that it encloses, if it names one. An engine may
  // take the step's result from any other plan of the same run that names this value.
  ValueId encloses = kNone;
};

// A pointer for the prover, which checks it before use: the next sum that the rule for `node`
// worked on, written on the slots that the plan computes with.
struct Hint {
  NodeId node;
  std::vector<Slot> slots;
  op::Affine sum;
};

struct Plan {
  std::vector<Step> steps;  // Operands come first, and the last step is the region's output.
  std::vector<Hint> hints;
  // Inputs of the region that are not constants, but whose values are built into the steps.
  std::vector<ValueId> parameters;
};

// The domain of a Read or a Constant.
inline Domain domain_of(DataType type) {
  return is_integer(type) && bit_width(type) <= 32 ? Domain::Integer : Domain::Stored;
}

// Whether Apply may carry out `op` in the Stored domain. These operators only move or compare
// values, wrap integers, or are a fixed sequence of IEEE 754's correctly rounded operations.
bool is_native(const Operator& op, const std::vector<DataType>& inputs, DataType output);

}  // namespace exactq::plan
