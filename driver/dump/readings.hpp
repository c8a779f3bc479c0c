#pragma once

#include <optional>
#include <string>
#include <vector>

#include "graph/graph.hpp"

// The ways in which a dumped tensor can stand for a value of the model.
namespace exactq::dump {

struct Reading {
  Tensor tensor;  // Of the value's type and shape.
  bool is_channels_last = false;
  enum Encoding : uint8_t {
    Plain,
    Dequantized,  // Floats on the grid of the codes.
    OtherSign,    // uint8 for int8 or the reverse, 128 apart.
  } encoding = Plain;
};

// The plainest comes first. `grid` is a Q or DQ of the value with constant parameters, or null.
std::vector<Reading> readings_of(const Tensor& dumped, const Graph& graph, ValueId value,
                                 const Node* grid);

}  // namespace exactq::dump
