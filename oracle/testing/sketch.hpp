#pragma once

#include <gtest/gtest.h>

#include <cmath>
#include <numeric>
#include <vector>

#include "graph/error.hpp"
#include "oracle/oracle.hpp"

#define EXPECT_VALUES(id, ...) EXPECT_EQ(values(id), (Reals{__VA_ARGS__}))

// What the oracle's tests share.
namespace exactq::oracle {

using enum DataType;
using Reals = std::vector<double>;
using Integers = std::vector<int64_t>;
using Ids = std::vector<ValueId>;

inline constexpr double kInfinity = INFINITY;

// evaluate(), checked against the other paths and against evaluate_elements().
inline Tensor evaluate_every_way(const Graph& graph, const Region& region, const Tensors& tensors) {
  Tensor result = evaluate(graph, region, tensors);
  EXPECT_TRUE(result == evaluate_by(Path::Plain, graph, region, tensors));
  EXPECT_TRUE(result == evaluate_by(Path::Wide, graph, region, tensors));
  Integers indices(result.size());
  std::iota(indices.begin(), indices.end(), 0);
  EXPECT_TRUE(result.reshaped({result.size()}) ==
              evaluate_elements(graph, region, tensors, indices));
  return result;
}

// A graph on constants. A shape that is left out is the first operand's, or of rank 1.
class Sketch : public ::testing::Test {
 protected:
  using OptionalShape = std::optional<Shape>;

  ValueId constant(const Tensor& tensor) {
    return graph.add_value({.type = tensor.type(), .shape = tensor.shape(), .constant = tensor});
  }
  ValueId floats(const Reals& values, const OptionalShape& shape = {}, DataType type = Float32) {
    return constant(Tensor::of_reals(type, shape.value_or(Shape{std::ssize(values)}), values));
  }
  ValueId integers(DataType type, const Integers& values, const OptionalShape& shape = {}) {
    return constant(Tensor::of_integers(type, shape.value_or(Shape{std::ssize(values)}), values));
  }
  ValueId scalar(double value, DataType type = Float32) { return floats({value}, Shape{}, type); }

  // Nodes are labelled n0, n1 and so on.
  ValueId node(Operator op, const Ids& inputs, DataType type, const OptionalShape& shape,
               bool is_real) {
    return graph.add_node(
        {.op = std::move(op), .inputs = inputs, .label = fmt::format("n{}", graph.nodes.size())},
        {.type = type, .shape = shape.value_or(graph.values[inputs[0]].shape), .real = is_real});
  }
  ValueId real(Operator op, const Ids& inputs, const OptionalShape& shape = {}) {
    return node(std::move(op), inputs, Float32, shape, true);
  }
  ValueId stored(Operator op, const Ids& inputs, DataType type, const OptionalShape& shape = {}) {
    return node(std::move(op), inputs, type, shape, false);
  }
  ValueId unary(op::Unary::Kind kind, ValueId x) { return real(op::Unary{kind}, {x}); }
  ValueId binary(op::Binary::Kind kind, ValueId a, ValueId b) {
    return real(op::Binary{kind}, {a, b});
  }

  // codes * scale, on int8 codes where they fit.
  ValueId codes(const Integers& values, double scale = 1, const OptionalShape& shape = {}) {
    const bool fits =
        std::ranges::all_of(values, [](int64_t code) { return std::abs(code) < 128; });
    const DataType type = fits ? Int8 : Int32;
    return real(op::Dequantize{}, {integers(type, values, shape), scalar(scale), scalar(0, type)});
  }
  ValueId quantize(ValueId x, double scale = 1, DataType type = Int8, double zero_point = 0) {
    return stored(op::Quantize{}, {x, scalar(scale), scalar(zero_point, type)}, type);
  }

  // The elements of a stored value, or of a real one rounded to float32.
  Tensor tensor(ValueId id) {
    if (graph.values[id].real) id = stored(op::Round{}, {id}, Float32);
    return evaluate_every_way(graph, region_of(graph, id), {});
  }
  Reals values(ValueId id) { return tensor(id).reals(); }

  // The label of the node that all paths find to have no meaning.
  std::string meaningless_node(ValueId id) {
    if (graph.values[id].real) id = stored(op::Round{}, {id}, Float32);
    const auto blamed_by = [&](Path path) -> std::string {
      try {
        evaluate_by(path, graph, region_of(graph, id), {});
      } catch (const NoMeaning& error) {
        const std::string message = error.what();
        return message.substr(0, message.find(':'));
      }
      return "none";
    };
    EXPECT_EQ(blamed_by(Path::Filtered), blamed_by(Path::Plain));
    EXPECT_EQ(blamed_by(Path::Wide), blamed_by(Path::Plain));
    return blamed_by(Path::Filtered);
  }
  std::string label(ValueId id) const { return graph.producer(id).label; }

  Graph graph;
};

}  // namespace exactq::oracle
